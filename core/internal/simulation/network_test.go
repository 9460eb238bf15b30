package simulation

import (
	"context"
	"hash/crc32"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/storage/memory"
)

// pipe is one direction of a connection. Writing never waits.
type pipe struct {
	mu       sync.Mutex
	segments []segment
	closed   bool
	deadline time.Time
	changed  flow.Signal
}

// segment is one write, or the end if it has no data.
type segment struct {
	data    []byte
	arrives time.Time
}

func (p *pipe) change(edit func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit()
	p.changed.Nudge()
}

func (p *pipe) send(data []byte, latency time.Duration) {
	p.change(func() { p.segments = append(p.segments, segment{slices.Clone(data), time.Now().Add(latency)}) })
}

// take returns what has arrived, or else until when to wait. That is zero for ever.
func (p *pipe) take(buffer []byte) (n int, until time.Time, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	switch {
	case p.closed:
		return 0, until, net.ErrClosed
	case len(p.segments) > 0 && !p.segments[0].arrives.After(now):
		if p.segments[0].data == nil {
			return 0, until, io.EOF
		}
		n = copy(buffer, p.segments[0].data)
		if p.segments[0].data = p.segments[0].data[n:]; len(p.segments[0].data) == 0 {
			p.segments = p.segments[1:]
		}
		return n, until, nil
	case !p.deadline.IsZero() && !p.deadline.After(now):
		return 0, until, os.ErrDeadlineExceeded
	case len(p.segments) > 0 && (p.deadline.IsZero() || p.segments[0].arrives.Before(p.deadline)):
		return 0, p.segments[0].arrives, nil
	default:
		return 0, p.deadline, nil
	}
}

func (p *pipe) read(buffer []byte) (int, error) {
	for {
		n, until, err := p.take(buffer)
		if n > 0 || err != nil {
			return n, err
		}
		var due <-chan time.Time
		if !until.IsZero() {
			due = time.After(time.Until(until))
		}
		select {
		case <-due:
		case <-p.changed:
		}
	}
}

// socket is one end of a connection.
type socket struct {
	net.Conn // for the methods that nobody calls
	world    *world
	in, out  *pipe
	// dice decide the latencies, with the time.
	dice uint64
	// owner is the node whose end it is, or nil for a client's.
	owner *node
	// greeted, if set, is called with the first write.
	greeted func(hello []byte)
}

func (s *socket) latency() time.Duration {
	const usual, worst = 2 * time.Millisecond, 60 * time.Millisecond
	roll := memory.Roll(s.dice, "latency", now())
	if roll>>56 == 0 {
		return s.world.cluster.Alone(time.Duration(roll % uint64(worst)))
	}
	return s.world.cluster.Alone(time.Duration(roll % uint64(usual)))
}

func now() uint64 { return uint64(time.Now().UnixNano()) }

// thaw waits while the socket's node is frozen, and fails once that has crashed.
func (s *socket) thaw() error {
	if n := s.owner; n != nil && !n.storage.Awake.IsOpen() {
		if err := n.storage.Awake.Await(n.alive); err != nil {
			return err
		}
		time.Sleep(s.latency())
	}
	if s.owner != nil {
		return s.owner.alive.Err()
	}
	return nil
}

func (s *socket) Read(buffer []byte) (int, error) {
	n, err := s.in.read(buffer)
	if crashed := s.thaw(); crashed != nil {
		return 0, crashed
	}
	return n, err
}

func (s *socket) Write(data []byte) (int, error) {
	if s.greeted != nil {
		s.greeted(data)
		s.greeted = nil
	}
	if err := s.thaw(); err != nil || len(data) == 0 {
		return 0, err
	}
	s.world.course.Add(memory.Roll(s.dice, "", now(), uint64(crc32.ChecksumIEEE(data))))
	s.out.send(data, s.latency())
	return len(data), nil
}

func (s *socket) Close() error {
	s.in.change(func() { s.in.closed = true })
	if s.owner == nil || s.owner.storage.Awake.IsOpen() {
		s.out.send(nil, s.latency())
		return nil
	}
	go func() {
		_ = s.thaw() // a crash closes it too
		s.out.send(nil, s.latency())
	}()
	return nil
}

func (s *socket) SetReadDeadline(t time.Time) error {
	s.in.change(func() { s.in.deadline = t })
	return nil
}

func (s *socket) SetDeadline(t time.Time) error    { return s.SetReadDeadline(t) }
func (s *socket) SetWriteDeadline(time.Time) error { return nil }

// connect returns a client's end of a connection to the node that choose picks.
// It picks at the CONNECT, which tells apart the clients that dial at one time.
func (w *world) connect(choose func(dice uint64) *node) net.Conn {
	up, down := &pipe{changed: flow.NewSignal()}, &pipe{changed: flow.NewSignal()}
	client := &socket{world: w, in: down, out: up}
	client.greeted = func(hello []byte) {
		client.dice = memory.Roll(w.seed, "connection", uint64(crc32.ChecksumIEEE(hello)), now())
		if n := choose(client.dice); n == nil || !n.accept(&socket{world: w, in: up, out: down, dice: ^client.dice, owner: n}) {
			down.send(nil, 50*time.Millisecond+client.latency())
		}
	}
	return client
}

// dial is a load balancer that takes a frozen node for a healthy one.
func (w *world) dial(context.Context) (net.Conn, error) { return w.connect(w.pick), nil }
