package native

import (
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"time"
)

// ErrEnded is what a call returns when the other side is gone.
var ErrEnded = errors.New("the connection between broker and plugin has ended")

// stream is either end of Exchange. Its messages are *[]byte.
type stream interface {
	SendMsg(any) error
	RecvMsg(any) error
}

// Peer is one end of the stream. It makes calls, and answers the other end's.
type Peer struct {
	stream  stream
	handler Handler
	// wake tells the writer that the queue is no longer empty.
	wake      chan struct{}
	ended     chan struct{}
	mailboxes sync.Pool
	logLevel  slog.LevelVar

	mu    sync.Mutex
	cause error
	// queue holds at most a frame or two for each call in progress.
	queue  []frame
	lastID uint64
	// waiting has this side's calls, and serving the other's.
	waiting map[uint64]chan frame
	serving map[uint64]*job
	// jobs are the requests that no worker has taken, and parked the idle workers.
	jobs     []*job
	parked   []chan struct{}
	summoned bool
	// cancelled counts, for each such call that has not ended, the pings since.
	cancelled map[uint64]int
	// silence counts the pings since the other side last answered anything.
	silence int
}

func newPeer(s stream, handler func(*Peer) Handler) *Peer {
	p := &Peer{
		stream: s, wake: make(chan struct{}, 1), ended: make(chan struct{}),
		waiting: map[uint64]chan frame{}, serving: map[uint64]*job{}, cancelled: map[uint64]int{},
	}
	p.mailboxes.New = func() any { return make(chan frame, 1) }
	p.handler = handler(p)
	go func() { p.end(p.read()) }()
	go p.write()
	return p
}

// Ended is closed once the stream has ended.
func (p *Peer) Ended() <-chan struct{} { return p.ended }

// Cause says why the stream has ended.
func (p *Peer) Cause() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.cause
}

// LogLevel follows the broker's, as its pings state it.
func (p *Peer) LogLevel() slog.Leveler { return &p.logLevel }

// Ping asks the plugin for a sign of life. It returns how many earlier pings have
// had none, and how many the oldest cancelled call has outlasted. Counting pings
// instead of time spares a plugin when the whole machine was paused.
func (p *Peer) Ping(level slog.Level) (silence, overdue int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.push(frame{kind: kindPing, logLevel: int64(level)})
	for id, pings := range p.cancelled {
		overdue = max(overdue, pings)
		p.cancelled[id]++
	}
	p.silence++
	return p.silence - 1, overdue
}

// push needs the lock.
func (p *Peer) push(f frame) {
	if p.cause != nil {
		return
	}
	if p.queue = append(p.queue, f); len(p.queue) == 1 {
		select {
		case p.wake <- struct{}{}:
		default:
		}
	}
}

// write stops at the first error, and leaves it to read to learn its cause.
func (p *Peer) write() {
	var frames []frame
	for {
		select {
		case <-p.wake:
		case <-p.ended:
			return
		}
		// Goroutines that are ready to run add their frames to this batch.
		runtime.Gosched()
		p.mu.Lock()
		frames, p.queue = p.queue, frames[:0]
		p.mu.Unlock()
		for rest := frames; len(rest) > 0; {
			var batch []byte
			if batch, rest = encodeBatch(rest); p.stream.SendMsg(&batch) != nil {
				return
			}
		}
		clear(frames)
	}
}

func (p *Peer) read() error {
	for {
		var batch []byte
		if err := p.stream.RecvMsg(&batch); err != nil {
			return err
		}
		if err := p.take(batch); err != nil {
			return err
		}
	}
}

func (p *Peer) take(batch []byte) error {
	now := time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	for f, err := range decodeBatch(batch) {
		if err != nil {
			return err
		}
		switch f.kind {
		case kindRequest:
			if err := p.accept(f, now); err != nil {
				return err
			}
		case kindResponse, kindError:
			if mailbox := p.waiting[f.id]; mailbox != nil {
				mailbox <- f
			}
			delete(p.waiting, f.id)
			delete(p.cancelled, f.id)
			p.silence = 0
		case kindCancel:
			if j := p.serving[f.id]; j != nil {
				j.cancel()
			}
		case kindPing:
			p.logLevel.Set(slog.Level(f.logLevel))
			p.push(frame{kind: kindPong})
		case kindPong:
			p.silence = 0
		}
	}
	return nil
}

func (p *Peer) end(cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cause, p.queue = cause, nil
	for id, mailbox := range p.waiting {
		mailbox <- frame{id: id}
	}
	clear(p.waiting)
	for _, j := range p.serving {
		j.cancel()
	}
	close(p.ended)
}
