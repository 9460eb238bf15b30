package powercut

import (
	"context"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/internal/testrig/fleet"
)

// slowestSync bounds the time that a sync takes. On a disk that took none, an
// answer sent too early would hardly ever be caught without its data.
const slowestSync = 2 * time.Millisecond

// machine is a disk and a network that lose their power together.
//
// The broker on it cannot be stopped in an instant, so it runs on, unheard:
// once off is set, no client reads another byte and no new sync reaches the
// copy of the disk that survives. All that clients know was thus sent before
// the copy was made.
type machine struct {
	vfs.FS
	disk *vfs.MemFS
	loss vfs.CrashCloneCfg

	// syncsLeft cuts the power when a sync takes it to 0.
	syncsLeft atomic.Int64
	// lying makes syncs do nothing.
	lying atomic.Bool

	off      atomic.Bool
	cutOnce  sync.Once
	survivor *vfs.MemFS
}

func newMachine(disk *vfs.MemFS, loss vfs.CrashCloneCfg) *machine {
	return &machine{FS: disk, disk: disk, loss: loss}
}

// cut turns the power off, if it is on, and returns what the disk then held.
func (m *machine) cut() *vfs.MemFS {
	m.cutOnce.Do(func() {
		m.off.Store(true)
		m.survivor = m.disk.CrashClone(m.loss)
	})
	return m.survivor
}

func (m *machine) sync(file vfs.File) error {
	time.Sleep(rand.N(slowestSync))
	if m.syncsLeft.Add(-1) == 0 || m.off.Load() {
		m.cut()
	}
	if m.lying.Load() {
		return nil
	}
	return file.Sync()
}

func (m *machine) wrap(file vfs.File, err error) (vfs.File, error) {
	if err != nil {
		return nil, err
	}
	return machineFile{file, m}, nil
}

func (m *machine) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return m.wrap(m.FS.Create(name, category))
}

func (m *machine) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	return m.wrap(m.FS.Open(name, options...))
}

func (m *machine) OpenReadWrite(name string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	return m.wrap(m.FS.OpenReadWrite(name, category, options...))
}

func (m *machine) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return m.wrap(m.FS.ReuseForWrite(from, to, category))
}

func (m *machine) OpenDir(name string) (vfs.File, error) { return m.wrap(m.FS.OpenDir(name)) }

type machineFile struct {
	vfs.File
	machine *machine
}

func (f machineFile) Sync() error     { return f.machine.sync(f.File) }
func (f machineFile) SyncData() error { return f.machine.sync(f.File) }

// dial leads clients to an address on the machine.
func (m *machine) dial(address string) fleet.Dial {
	return func(ctx context.Context) (net.Conn, error) {
		conn, err := fleet.TCP(address)(ctx)
		if err != nil {
			return nil, err
		}
		return machineConn{conn, m}, nil
	}
}

type machineConn struct {
	net.Conn
	machine *machine
}

func (c machineConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	if c.machine.off.Load() {
		c.machine.cut() // so that the surviving disk has no trace of the client leaving
		return 0, net.ErrClosed
	}
	return n, err
}
