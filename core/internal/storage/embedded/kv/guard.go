package kv

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/storage/embedded/disk"
)

const (
	firstPause   = 5 * time.Millisecond
	longestPause = 250 * time.Millisecond
)

// guard keeps write errors from Pebble, which answers them with a panic or an
// exit. While the database is open a failed write is repeated until it works.
// While it opens or closes nobody can wait for that, so the database is
// abandoned instead: its goroutines stop for good at their next write, and its
// files are left as a crash would leave them.
type guard struct {
	stalls  *Stalls
	open    atomic.Bool
	reserve *disk.Reserve
	// bulky leaves the end of the reserve to starts and to the other database.
	bulky bool

	// closing ends when Close is called or dead ends, and dead when the database
	// is abandoned. Their causes say why.
	closing, dead context.Context
	stop, kill    context.CancelCauseFunc

	// busy is shared by all I/O, so that none is under way after abandon.
	busy  sync.RWMutex
	files sync.Map // of vfs.File
}

func newGuard(o Options) *guard {
	g := &guard{stalls: o.Stalls, reserve: o.Reserve, bulky: o.Queue}
	g.dead, g.kill = context.WithCancelCause(context.Background())
	g.closing, g.stop = context.WithCancelCause(g.dead)
	return g
}

func (g *guard) beginClosing() { g.stop(disk.ErrClosed) }

// try does I/O unless the database has been abandoned.
func (g *guard) try(operation func() error) error {
	g.busy.RLock()
	defer g.busy.RUnlock()
	if g.dead.Err() != nil {
		return context.Cause(g.dead)
	}
	return operation()
}

// insist returns only once operation has worked.
func (g *guard) insist(operation func() error) {
	if err := g.try(operation); err != nil {
		g.repeat(err, operation)
	}
}

// repeat is insist for an operation that has failed once.
func (g *guard) repeat(err error, operation func() error) {
	if err = g.spend(err, operation); err != nil && g.open.Load() && g.closing.Err() == nil {
		g.stalls.begin(err)
		for pause := firstPause; err != nil && g.closing.Err() == nil; pause = min(2*pause, longestPause) {
			g.pause(pause)
			err = g.spend(g.try(operation), operation)
		}
		g.stalls.end(err == nil)
	}
	if err != nil {
		g.halt(err)
	}
}

// spend repeats a failed operation for as long as the reserve can make room for it.
func (g *guard) spend(err error, operation func() error) error {
	for g.reserve.Spend(err, !g.bulky || !g.open.Load()) {
		err = g.try(operation)
	}
	return err
}

func (g *guard) pause(duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-g.closing.Done():
	}
}

// halt gives up on the database and never returns.
func (g *guard) halt(cause error) {
	if g.open.Load() && g.closing.Err() == nil {
		g.stalls.fail(cause)
	}
	g.kill(cause)
	select {}
}

// abandon ends all I/O and closes the files that are still open.
func (g *guard) abandon(cause error) {
	g.kill(cause)
	g.busy.Lock()
	defer g.busy.Unlock()
	for file := range g.files.Range {
		_ = file.(vfs.File).Close() // what had to last was synced
	}
	g.files.Clear()
}

func outOfDescriptors(err error) bool {
	return err != nil && (errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE))
}
