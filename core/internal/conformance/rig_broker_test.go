package conformance

import (
	"context"
	"flag"
	"hash/crc32"
	"io"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/engine"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded"
	"github.com/weirmq/weir/core/internal/transport"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/wire"
)

var (
	layouts     = []struct{ shards, partitions int }{{1, 1}, {2, 1}, {3, 2}, {4, 3}}
	layoutShift = flag.Int("layout", 0, "move every test this many places along the list of layouts")
)

// The rig's listeners. On Linux, plain TCP and WebSocket are read by different code.
const (
	overTCP       = "tcp"
	overWebSocket = "ws"
	overProxy     = "proxy"
)

// setup is what a test may choose about its broker.
type setup struct {
	limits         limits.Limits
	rates          limits.Rates
	sharedStrategy string
	salvage        bool
	remeasure      func() int64
	// authenticator is asked about every client. Those it passes on are anonymous.
	authenticator authenticator
	// authTimeout is the real time that the authenticator has to answer.
	authTimeout time.Duration
	// hooks are its authorizers and interceptors, by name.
	hooks               map[string]*hook
	allowIdentityChange bool
	// nodes and lease count only on a cluster, and have defaults.
	nodes int
	lease time.Duration
	// oneNode serves every client there, for a test of a limit that each node has.
	oneNode bool
}

// broker is one test's Weir, a lone node or a cluster, on storage that outlives restarts.
type broker struct {
	t *testing.T
	setup
	valves
	events journal
	logged transcript

	// clock is the time that has passed, as a date, and skew how far off the system's is.
	clock, skew atomic.Int64
	layout      int
	// A lone node has a disk, and a cluster a site and a balancer.
	disk     *vfs.MemFS
	site     *site
	balancer *balancer
	logger   *slog.Logger
	// markers numbers the topics that the rig itself publishes to.
	markers, markersAtCrash int
	// probes are client IDs that between them publish to every partition.
	probes []string
	// integrated says that integrate has been called.
	integrated bool

	*process
}

// process is what a crash ends.
type process struct {
	storage       *embedded.Storage
	gate          *access.Gate
	engine        engines
	addresses     map[string]string
	stopListening func()
	// sockets are the clients' ends, by their address.
	sockets map[netip.AddrPort]*net.TCPConn
}

func start(t *testing.T) *broker {
	t.Helper()
	return startWith(t, setup{})
}

func startLimited(t *testing.T, l limits.Limits) *broker {
	t.Helper()
	return startWith(t, setup{limits: l})
}

// startWith also makes the test parallel, since brokers share nothing.
func startWith(t *testing.T, s setup) *broker {
	t.Helper()
	t.Parallel()
	b := &broker{t: t, setup: s, disk: vfs.NewCrashableMem()}
	b.logger = slog.New(slog.NewTextHandler(io.MultiWriter(t.Output(), &b.logged), &slog.HandlerOptions{Level: slog.LevelWarn}))
	b.layout = int(crc32.ChecksumIEEE([]byte(t.Name()))>>8) + *layoutShift
	b.clock.Store(time.Now().Truncate(time.Second).UnixNano())
	if clustered {
		b.occupySite()
	}
	t.Cleanup(func() {
		b.openAll()
		if b.process != nil {
			b.stop()
		}
	})
	b.boot()
	return b
}

func (b *broker) must(doing string, err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatalf("%s: %v", doing, err)
	}
}

func (b *broker) boot() {
	b.t.Helper()
	b.must("start the engine", b.tryBoot())
}

func (b *broker) tryBoot() error {
	b.t.Helper()
	var err error
	b.process = &process{gate: b.newGate(), addresses: map[string]string{}, sockets: map[netip.AddrPort]*net.TCPConn{}, stopListening: func() {}}
	if clustered {
		b.bootCluster()
		b.listen(b.balancer)
		return nil
	}
	b.storage, err = embedded.Open(embedded.Options{Dir: "data", FS: b.disk, SegmentSize: 32 << 10, Logger: b.logger})
	b.must("open storage", err)
	lone, err := b.startEngine(engine.Config{Seams: b.storage.Seams(), Partitions: layouts[b.layout%len(layouts)].partitions, Remeasure: b.remeasure, Logger: b.logger})
	if err != nil {
		b.release()
		return err
	}
	b.engine = engines{lone}
	b.listen(lone)
	return nil
}

// startEngine completes c with what the test has chosen.
func (b *broker) startEngine(c engine.Config) (*engine.Engine, error) {
	c.Seams, c.Gate, c.Limits, c.SharedStrategy = b.wrap(c.Seams), b.gate, b.limits, b.sharedStrategy
	c.Shards, c.Salvage, c.Now, c.Rates = layouts[b.layout%len(layouts)].shards, b.salvage, b.now, b.rates
	ctx, cancel := context.WithTimeout(context.Background(), wire.Timeout)
	defer cancel()
	e, err := engine.Start(ctx, c)
	if err == nil {
		e.Observe(b.events.record)
	}
	return e, err
}

func (b *broker) listen(handler transport.Handler) {
	b.t.Helper()
	timeout := b.limits.ConnectTimeout
	if timeout == 0 {
		timeout = 2 * wire.Timeout
	}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	b.stopListening = func() {
		cancel()
		serving.Wait()
	}
	throttle := transport.NewThrottle(b.rates.ListenerConnects, b.rates.AddressConnects, b.rates.Refuse)
	for _, c := range []transport.Config{
		{Name: overTCP, Type: "tcp"},
		{Name: overWebSocket, Type: "ws"},
		{Name: overProxy, Type: "tcp", ProxyProtocol: true},
	} {
		c.Address, c.Throttle = "127.0.0.1:0", throttle
		listener, err := transport.Listen(c, timeout, b.logger)
		b.must("listen", err)
		b.addresses[c.Name] = listener.Addr().String()
		serving.Go(func() {
			if err := listener.Serve(ctx, handler); err != nil && ctx.Err() == nil {
				b.t.Errorf("serve %s: %v", c.Name, err)
			}
		})
	}
}

// stop ends the process gracefully.
func (b *broker) stop() {
	b.t.Helper()
	b.stopListening()
	if clustered {
		// An acknowledgement that is between nodes when its group stops may be forgotten.
		ctx, cancel := context.WithTimeout(context.Background(), wire.Timeout)
		defer cancel()
		b.must("flush the letters", b.engine.each(func(e *engine.Engine) error { return e.FlushLetters(ctx) }))
	}
	b.stopEngines(b.engine)
	b.release()
}

func (b *broker) stopEngines(some engines) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), wire.Timeout)
	defer cancel()
	// An engine waits a while for each client to close its side too.
	sockets := maps.Clone(b.sockets)
	hangUp := func(e control.Event) {
		if socket := sockets[e.Remote]; socket != nil && e.Kind == control.Disconnected {
			_ = socket.CloseWrite()
		}
	}
	for e := range some.running {
		e.Observe(hangUp)
	}
	for _, e := range b.events.all() {
		hangUp(e)
	}
	if err := some.each(func(e *engine.Engine) error { return e.Stop(ctx) }); err != nil {
		b.t.Errorf("stop: %v", err)
	}
}

// kill ends the process as a power cut would: only what was synced is left.
func (b *broker) kill() {
	b.t.Helper()
	b.stopListening()
	_ = b.engine.each(func(e *engine.Engine) error { e.Abort(); return nil })
	b.disk, b.markersAtCrash = b.disk.CrashClone(vfs.CrashCloneCfg{}), b.markers
	b.openAll()
	b.release()
}

func (b *broker) release() {
	b.t.Helper()
	p := b.process
	b.process = nil
	b.must("close the gate", p.gate.Extensions().Close())
	if p.storage != nil {
		b.must("close storage", p.storage.Close())
	}
}

func (b *broker) restart() {
	b.t.Helper()
	b.stop()
	b.boot()
}

func (b *broker) crash() {
	b.t.Helper()
	b.kill()
	b.boot()
}

// mailboxes lets a test look at mailboxes, or change them, behind the broker's back.
func (b *broker) mailboxes() storage.Store {
	if clustered {
		return b.site.own.newSeams().Store
	}
	return b.storage.Seams().Store
}

func (b *broker) now() time.Time {
	now := time.Unix(0, b.clock.Load())
	if clustered {
		return now
	}
	return reading(now, time.Duration(b.skew.Load()))
}

// advance moves the clock, and returns once all that became due has begun.
// Between stop or kill and boot, it is time spent down.
func (b *broker) advance(d time.Duration) {
	b.clock.Add(int64(d))
	if b.process != nil {
		b.engine.Tick()
	}
}
