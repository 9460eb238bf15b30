package seglog

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/storage/embedded/disk"
)

// Trimmed files are kept for reuse. Overwriting a file changes none of its
// metadata, which makes a sync much cheaper. maxSpares is for all that is logged
// between two checkpoints, and those beyond leastSpares go when traffic is light.
const leastSpares, maxSpares = 5, 24

// partition implements storage.Partition. Its locks are taken in the order in
// which they are declared, and mu is never held during I/O.
type partition struct {
	fs          vfs.FS
	dir         string
	segmentSize int64
	reserve     *disk.Reserve

	writing sync.Mutex
	writer  writer

	// trimming is shared by those who read files, which Trim would take away.
	trimming sync.RWMutex
	// copies counts the open Copies, whose files must not be reused.
	copies atomic.Int32

	mu       sync.Mutex
	segments []*segment // the last is the one being written
	spares   []string
	// tail has the newest records, as their appender gave them, for a reader who
	// keeps up. unread has the rest of the frame in which one who does not has stopped.
	tail, unread tail
	// end and closed change only under both writing and mu.
	end    uint64
	closed bool
	// grown is closed when end or closed changes. It is nil while nobody waits.
	grown chan struct{}
}

// End implements storage.Partition.
func (p *partition) End(ctx context.Context) (uint64, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.end, p.check(ctx)
}

// Trim implements storage.Partition.
func (p *partition) Trim(ctx context.Context, before uint64) error {
	p.trimming.Lock()
	defer p.trimming.Unlock()
	for light := true; ; light = false {
		p.mu.Lock()
		if err := p.check(ctx); err != nil || len(p.segments) == 1 || p.segments[1].base > before {
			p.mu.Unlock()
			if err == nil && light {
				err = p.dropSpare(leastSpares)
			}
			return err
		}
		oldest, wanted := p.segments[0], len(p.spares) < maxSpares && p.copies.Load() == 0
		p.mu.Unlock()

		spare, err := p.retire(p.path(oldest.name()), wanted)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		p.mu.Lock()
		p.segments = slices.Delete(p.segments, 0, 1)
		if spare != "" {
			p.spares = append(p.spares, spare)
		}
		p.mu.Unlock()
	}
}

// dropSpare removes the newest spare, if there are more than kept. The writer takes
// the oldest.
func (p *partition) dropSpare(kept int) error {
	p.mu.Lock()
	last := len(p.spares) - 1
	if last < kept {
		p.mu.Unlock()
		return nil
	}
	spare := p.spares[last]
	p.spares = p.spares[:last]
	p.mu.Unlock()
	return p.fs.Remove(spare)
}

// refillReserve gives up spares for that, if need be. It needs writing.
func (p *partition) refillReserve() error {
	if !p.reserve.Short() || p.reserve.Refill() == nil {
		return nil
	}
	for range maxSpares {
		_ = p.dropSpare(0) // one that stays is found at the next start
	}
	return p.reserve.Refill()
}

// retire makes a file a spare if one is wanted and it can, or else removes it.
func (p *partition) retire(path string, wanted bool) (spare string, err error) {
	if wanted {
		info, err := p.fs.Stat(path)
		if err == nil && info.Size() <= 2*(p.segmentSize+pageSize) && p.fs.Rename(path, path+spareSuffix) == nil {
			return path + spareSuffix, nil
		}
	}
	return "", p.fs.Remove(path)
}

func (p *partition) close() error {
	p.writing.Lock()
	defer p.writing.Unlock()
	// Without the seal the next start is one after a crash, which is safe.
	if p.writer.next == nil {
		_ = p.writer.store(p.encode(kindSeal, 0, nil), p.segmentSize)
	}
	p.trimming.Lock()
	defer p.trimming.Unlock()
	p.mu.Lock()
	p.closed = true
	p.tail, p.unread = tail{}, tail{}
	p.wake()
	p.mu.Unlock()
	return p.writer.close()
}

// check needs writing or mu.
func (p *partition) check(ctx context.Context) error {
	if p.closed {
		return disk.ErrClosed
	}
	return ctx.Err()
}

func (p *partition) wake() {
	if p.grown != nil {
		close(p.grown)
		p.grown = nil
	}
}

func (p *partition) path(name string) string { return p.fs.PathJoin(p.dir, name) }
