// Package link connects sockets to an event loop. On Linux a plain TCP socket is
// parked in epoll, and while idle holds no buffer and no goroutine. Any other
// connection is made to look like one by a goroutine that reads it.
package link

import (
	"sync"
	"time"

	"github.com/weirmq/weir/core/internal/fifo"
)

const (
	scratchSize = 256 << 10
	// turnBytes ends a turn's reading, so that the log can sync one batch while
	// the next is read. turnLinks does the same for many small reads.
	turnBytes = 256 << 10
	turnLinks = 256

	// A link whose read lets out eagerBytes waits for its peer's answers to send
	// more, as a subscriber with a full window does. With one window a turn it would
	// fall behind many publishers, so the first few get another go after every
	// eagerEvery links. Answers are short, and eagerInput keeps a publisher that
	// hears its own messages from having a turn go on without end.
	eagerBytes = 16 << 10
	eagerInput = turnBytes / 2
	eagerEvery = 16
	mostEager  = 4

	firstBufferSize = 512
	maxSpareBytes   = 8 << 20
)

// Loop is the I/O of one event loop. Post may be called from anywhere, and all
// else only by the loop's goroutine. A turn is Gather, RunPosted, Read, Flush.
type Loop struct {
	mu      sync.Mutex
	posted  []func()
	stopped bool
	wake    chan struct{}

	gathered []func()
	poller   poller
	links    []*Link
	ready    fifo.Queue[*Link]
	dirty    fifo.Queue[*Link]
	eager    []*Link
	// eagerRead is what their further goes have read in this turn.
	eagerRead int
	// writtenEarly is what the link that is being read has written meanwhile.
	reading      *Link
	writtenEarly int

	scratch    []byte
	spare      [][]byte
	spareBytes int
}

// NewLoop returns a Loop with no links.
func NewLoop() *Loop {
	return &Loop{wake: make(chan struct{}, 1), scratch: make([]byte, scratchSize)}
}

// Post has the loop call f, after what was posted before. It reports false if
// the Loop is closed.
func (l *Loop) Post(f func()) bool {
	l.mu.Lock()
	open := !l.stopped
	if open {
		l.posted = append(l.posted, f)
	}
	l.mu.Unlock()
	l.signal()
	return open
}

func (l *Loop) signal() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// Busy reports whether a link has work left from the last turn.
func (l *Loop) Busy() bool { return l.ready.Len() > 0 || l.dirty.Len() > 0 }

// Links returns how many links are open or still closing.
func (l *Loop) Links() int { return len(l.links) }

// Wait returns when something has been posted, a socket is ready or timer fires,
// and reports the last.
func (l *Loop) Wait(timer <-chan time.Time) bool {
	select {
	case <-l.wake:
		return false
	case <-timer:
		return true
	}
}

// Gather collects what was posted, and then what the sockets have. In that
// order, a client's old socket is known to have closed when its new one is added.
func (l *Loop) Gather() {
	select {
	case <-l.wake:
	default:
	}
	l.mu.Lock()
	l.gathered, l.posted = l.posted, l.gathered
	l.mu.Unlock()
	l.poller.poll()
}

// RunPosted calls the functions that Gather found.
func (l *Loop) RunPosted() {
	for _, f := range l.gathered {
		f()
	}
	clear(l.gathered)
	l.gathered = l.gathered[:0]
}

// Read gives links with input one read each, until the turn has had enough.
func (l *Loop) Read() {
	bytes := 0
	for n := min(l.ready.Len(), turnLinks); n > 0 && bytes < turnBytes; n-- {
		k := l.ready.Pop()
		k.isReady = false
		before := k.pending()
		l.reading, l.writtenEarly = k, 0
		bytes += k.read()
		if l.writtenEarly+k.pending()-before >= eagerBytes && len(l.eager) < mostEager {
			l.eager = append(l.eager, k)
			k.write()
		}
		if n%eagerEvery == 0 {
			l.serveEager()
		}
	}
}

// Flush writes what this turn has queued: one write a link.
func (l *Loop) Flush() {
	for n := l.dirty.Len(); n > 0; n-- {
		k := l.dirty.Pop()
		k.isDirty = false
		k.flush()
		if n%eagerEvery == 0 {
			l.serveEager()
		}
	}
	clear(l.eager)
	l.eager, l.eagerRead = l.eager[:0], 0
}

func (l *Loop) serveEager() {
	for _, k := range l.eager {
		if l.eagerRead >= eagerInput {
			return
		}
		if n := k.read(); n > 0 {
			l.eagerRead += n
			k.write()
			k.touch() // another turn finishes what the read has begun
		}
	}
}

// Close runs what is still posted, and closes every link at once.
func (l *Loop) Close() {
	l.mu.Lock()
	again := l.stopped
	l.stopped = true
	l.mu.Unlock()
	if again {
		return
	}
	l.Gather()
	l.RunPosted()
	for len(l.links) > 0 {
		l.links[len(l.links)-1].release()
	}
	l.poller.close()
}

func (l *Loop) forget(k *Link) {
	last := len(l.links) - 1
	l.links[k.index] = l.links[last]
	l.links[k.index].index = k.index
	l.links[last] = nil
	l.links = l.links[:last]
}

func (l *Loop) takeBuffer() []byte {
	last := len(l.spare) - 1
	if last < 0 {
		return make([]byte, 0, firstBufferSize)
	}
	buffer := l.spare[last]
	l.spare[last], l.spare = nil, l.spare[:last]
	l.spareBytes -= cap(buffer)
	return buffer
}

func (l *Loop) returnBuffer(buffer []byte) {
	if cap(buffer) >= firstBufferSize && l.spareBytes+cap(buffer) <= maxSpareBytes {
		l.spare = append(l.spare, buffer[:0])
		l.spareBytes += cap(buffer)
	}
}
