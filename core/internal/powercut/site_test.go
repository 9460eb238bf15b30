package powercut

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/engine"
	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/storage/embedded"
	"github.com/weirmq/weir/core/internal/transport"
	"github.com/weirmq/weir/internal/testrig/fleet"
)

// site is a fleet, and the one broker after another that serves it.
type site struct {
	t          *testing.T
	random     *rand.Rand
	partitions int
	fleet      *fleet.Fleet
	broker     *fleet.Switch
	extensions *extension.Set

	machine *machine
	// teardown has the steps that release the current broker, last to first.
	teardown []func()
}

// newSite starts the fleet. Its disk is empty and no broker runs yet.
func newSite(t *testing.T, seed uint64, partitions int) *site {
	s := &site{t: t, random: rand.New(rand.NewPCG(seed, 0)), partitions: partitions, broker: fleet.NewSwitch()}
	s.install(vfs.NewCrashableMem())
	s.fleet = fleet.Start(seed, s.broker.Dial)
	t.Cleanup(func() {
		s.fleet.Close()
		s.release()
	})
	return s
}

// install puts a disk into a new machine. Half of those will keep no unsynced
// write, and the others a random part.
func (s *site) install(disk *vfs.MemFS) {
	s.machine = newMachine(disk, vfs.CrashCloneCfg{
		UnsyncedDataPercent: s.random.IntN(2) * (1 + s.random.IntN(100)),
		RNG:                 rand.New(rand.NewPCG(s.random.Uint64(), 0)),
	})
}

func (s *site) must(doing string, err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatalf("%s: %v", doing, err)
	}
}

func (s *site) atRelease(doing string, step func() error) {
	s.teardown = append(s.teardown, func() {
		if err := step(); err != nil {
			s.t.Errorf("%s: %v", doing, err)
		}
	})
}

func (s *site) release() {
	for len(s.teardown) > 0 {
		last := len(s.teardown) - 1
		s.teardown[last]()
		s.teardown = s.teardown[:last]
	}
}

func (s *site) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(s.t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
}

// recover starts an engine on the machine.
func (s *site) recover() *engine.Engine {
	s.t.Helper()
	ctx := context.Background()
	storage, err := embedded.Open(embedded.Options{Dir: "/weir", FS: s.machine, SegmentSize: 128 << 10, Logger: s.logger()})
	s.must("open the storage", err)
	s.atRelease("close the storage", storage.Close)

	gate := access.NewGate(access.Config{
		Listeners: map[string]access.Policy{"mqtt": {Anonymous: true}}, Applications: []string{fleet.Applications},
	}, s.extensions)

	// A machine may come back with another number of cores.
	e, err := engine.Start(ctx, engine.Config{
		Seams: storage.Seams(), Gate: gate, Partitions: s.partitions, Shards: 1 + s.random.IntN(4), Logger: s.logger(),
	})
	s.must("start the engine", err)
	s.teardown = append(s.teardown, e.Abort)
	return e
}

// boot recovers, and lets the fleet in.
func (s *site) boot() {
	s.t.Helper()
	e := s.recover()
	listener, err := transport.Listen(transport.Config{Name: "mqtt", Type: "tcp", Address: "127.0.0.1:0"}, time.Minute, s.logger())
	s.must("listen", err)
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error, 1)
	go func() { served <- listener.Serve(ctx, e) }()
	s.atRelease("serve", func() error {
		cancel()
		return <-served
	})
	s.broker.Set(s.machine.dial(listener.Addr().String()))
}

// cutPower ends the broker, and moves what is left of its disk to a new machine.
func (s *site) cutPower() {
	s.broker.Set(nil)
	s.fleet.Crash(func() { s.machine.cut() })
	s.replaceMachine()
}

// cutPowerWhileBooting cuts it just before one of the first syncs of a start,
// or at the end of a start that has fewer.
func (s *site) cutPowerWhileBooting(syncs int64) {
	s.t.Helper()
	s.machine.syncsLeft.Store(1 + s.random.Int64N(syncs))
	s.recover()
	s.replaceMachine()
}

func (s *site) replaceMachine() {
	disk := s.machine.cut()
	s.release()
	s.install(disk)
}
