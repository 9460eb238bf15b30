package link

import (
	"errors"
	"io"
	"net"
	"slices"
	"time"
)

// linger is how long a closing link waits for its peer to take the last bytes
// and to close too. Closing with input unread would reset the connection, and
// could destroy the packet that says why.
const linger = time.Second

// Handler is what a Link feeds. It is not called once the Link is closed.
type Handler interface {
	// Receive returns how much of data it used. The rest is offered again with
	// more behind it, or after a pause. It must not keep data.
	Receive(data []byte) int
	// Drained says that a Link that reported Full no longer is.
	Drained()
	// Lost says that the input has ended. err is nil if the peer closed it.
	Lost(err error)
}

// Port is a socket that never blocks. It tells its Link when to try again.
type Port interface {
	attach(k *Link) error
	// read returns 0 and nil if nothing has arrived. more says that another read
	// may find more, or the end, without the Link being told.
	read(buffer []byte) (n int, more bool, err error)
	// write takes as much of chunks and then tail as there is room for.
	write(chunks [][]byte, tail []byte) (int, error)
	// hasEnded reports that the peer has closed, so the input left is finite.
	hasEnded() bool
	// finish ends the output, after what was written.
	finish()
	// Close gives the socket up at once.
	Close()
}

// NewPort takes conn over. It may be called from any goroutine.
func NewPort(conn net.Conn) Port {
	if port := park(conn); port != nil {
		return port
	}
	return newPump(conn)
}

// Link is one connection on a Loop.
type Link struct {
	loop     *Loop
	port     Port
	handler  Handler
	released func()
	lingers  *time.Timer

	// rest is the input that the handler has not used.
	rest []byte
	// The output is chunks, of chunkBytes in all, and then tail.
	chunks     [][]byte
	chunkBytes int
	tail       []byte

	index int32 // in loop.links

	readable, paused, resumed, ended bool
	blocked, broken, wasFull         bool
	closing, finished                bool
	isReady, isDirty                 bool
}

// Add starts a Link whose input begins with first. open returns its Handler, and
// released is called once the socket is closed.
func (l *Loop) Add(port Port, first []byte, open func(*Link) Handler, released func()) {
	k := &Link{loop: l, port: port, released: released, index: int32(len(l.links))}
	if len(first) > 0 {
		k.rest, k.resumed = first, true
	}
	l.links = append(l.links, k)
	err := port.attach(k)
	k.handler = open(k)
	if err != nil {
		k.end(err)
	}
	k.schedule()
}

// Pause stops or restarts the input.
func (k *Link) Pause(paused bool) {
	k.paused = paused
	if !paused {
		k.resumed = len(k.rest) > 0
		k.schedule()
	}
}

// HungUp reports that the peer has closed, although input is left to handle.
func (k *Link) HungUp() bool { return k.port != nil && k.port.hasEnded() }

func (k *Link) onReadable() {
	k.readable = true
	k.schedule()
}

func (k *Link) schedule() {
	if (k.readable || k.resumed) && !k.paused && !k.isReady {
		k.isReady = true
		k.loop.ready.Push(k)
	}
}

// read feeds the handler once, and returns how many bytes that was worth.
func (k *Link) read() int {
	if k.paused || k.ended {
		return 0
	}
	defer k.schedule()
	if k.resumed {
		k.resumed = false
		return k.feed(k.rest, true)
	}
	// A short rest moves in front of the new bytes. A long one, a large packet,
	// grows in place, and never beyond twice what has really arrived.
	buffer, own := k.loop.scratch, len(k.rest) > scratchSize/2
	if own {
		if len(k.rest) == cap(k.rest) {
			k.rest = slices.Grow(k.rest, len(k.rest))
		}
		buffer = k.rest[:min(cap(k.rest), len(k.rest)+4*scratchSize)]
	}
	n, more, err := k.port.read(buffer[len(k.rest):])
	k.readable = more
	switch {
	case err != nil:
		k.end(err)
	case n > 0 && !k.closing:
		if !own {
			copy(buffer, k.rest)
		}
		k.feed(buffer[:len(k.rest)+n], own)
	}
	return n
}

func (k *Link) feed(data []byte, own bool) int {
	used := k.handler.Receive(data)
	switch left := data[used:]; {
	case len(left) == 0 || k.closing:
		k.rest = nil
	case own && len(left) >= used:
		k.rest = left
	case own: // so that a large packet's buffer is not kept for a few bytes
		k.rest = slices.Clone(left)
	default:
		k.rest = append(k.rest[:0], left...)
	}
	return used
}

// end handles the end of the input.
func (k *Link) end(err error) {
	k.ended, k.readable = true, false
	if errors.Is(err, io.EOF) {
		err = nil
	}
	if !k.closing {
		k.handler.Lost(err)
		k.Close()
	}
	k.touch()
}

// Close sends what is queued, if the peer takes it soon, and closes.
func (k *Link) Close() {
	k.closing, k.rest = true, nil
	k.Pause(false)
	k.touch()
}

// windDown takes a closing link as far as it can go for now.
func (k *Link) windDown() {
	if k.pending() == 0 {
		if !k.finished {
			k.finished = true
			k.port.finish()
		}
		if k.ended {
			k.release()
			return
		}
	}
	if k.lingers == nil {
		loop := k.loop
		k.lingers = time.AfterFunc(linger, func() { loop.Post(k.release) })
	}
}

func (k *Link) release() {
	if k.port == nil {
		return
	}
	if k.lingers != nil {
		k.lingers.Stop()
	}
	k.port.Close()
	k.loop.forget(k)
	k.released()
	*k = Link{loop: k.loop, ended: true, broken: true, closing: true}
}
