package native

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/weirmq/weir/sdk"
)

// longestError bounds the text of an error, which ends up in a log.
const longestError = 64 << 10

// ErrEnded is what a call returns when the other side is gone.
var ErrEnded = errors.New("the connection between broker and plugin has ended")

// stream is either end of Exchange. Its messages are *[]byte.
type stream interface {
	SendMsg(any) error
	RecvMsg(any) error
}

// Peer is one end of the stream. It makes calls, and answers the other end's.
type Peer struct {
	// LogLevel is the broker's, as its last PING said.
	LogLevel slog.LevelVar

	stream  stream
	handler Handler
	// wake tells the writer that the queue is no longer empty.
	wake      chan struct{}
	ended     chan struct{}
	mailboxes sync.Pool

	mu    sync.Mutex
	cause error
	// queue holds at most a frame or two for each call in progress.
	queue  []frame
	lastID uint64
	// waiting has this side's calls, and serving the other's.
	waiting map[uint64]chan frame
	serving map[uint64]context.CancelFunc
	// jobs are the requests that no worker has taken, and parked the idle workers.
	jobs     []job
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
		waiting: map[uint64]chan frame{}, serving: map[uint64]context.CancelFunc{}, cancelled: map[uint64]int{},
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

// Call makes a call and returns its response. It returns when ctx ends, except
// that it waits for a source's Run, which must have stopped before another starts.
func (p *Peer) Call(ctx context.Context, call sdk.Call, request []byte) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if len(request) > largestBody {
		return nil, fmt.Errorf("the request has %d bytes, and may have %d", len(request), largestBody)
	}
	out := frame{kind: kindRequest, call: uint64(call), body: request}
	if deadline, ok := ctx.Deadline(); ok {
		// Rounded up, so that the caller's time is up first.
		out.timeoutMs = uint64(max(time.Until(deadline), 0)/time.Millisecond) + 1
	}
	mailbox := p.mailboxes.Get().(chan frame)
	defer p.mailboxes.Put(mailbox)

	p.mu.Lock()
	if p.cause != nil {
		p.mu.Unlock()
		return nil, ErrEnded
	}
	p.lastID++
	out.id, p.waiting[p.lastID] = p.lastID, mailbox
	p.push(out)
	p.mu.Unlock()

	select {
	case in := <-mailbox:
		return in.result(ctx)
	case <-ctx.Done():
	}
	if !p.cancel(out) {
		return nil, ctx.Err()
	}
	return (<-mailbox).result(ctx)
}

// cancel reports whether the call's mailbox gets an answer all the same.
func (p *Peer) cancel(request frame) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting[request.id] == nil {
		return true
	}
	p.cancelled[request.id] = 0
	p.push(frame{kind: kindCancel, id: request.id})
	if request.call == uint64(sdk.Call_CALL_RUN) {
		return true
	}
	delete(p.waiting, request.id)
	return false
}

func (f frame) result(ctx context.Context) ([]byte, error) {
	switch {
	case f.kind == kindResponse:
		return f.body, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case f.kind == kindError:
		return nil, errors.New(strings.ToValidUTF8(string(f.body[:min(len(f.body), longestError)]), "\ufffd"))
	}
	return nil, ErrEnded
}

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
	p.mu.Lock()
	defer p.mu.Unlock()
	for f, err := range decodeBatch(batch) {
		if err != nil {
			return err
		}
		switch f.kind {
		case kindRequest:
			if err := p.accept(f); err != nil {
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
			if cancel := p.serving[f.id]; cancel != nil {
				cancel()
			}
		case kindPing:
			p.LogLevel.Set(slog.Level(f.logLevel))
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
	for _, mailbox := range p.waiting {
		mailbox <- frame{}
	}
	clear(p.waiting)
	for _, cancel := range p.serving {
		cancel()
	}
	close(p.ended)
}
