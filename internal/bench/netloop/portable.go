package netloop

import (
	"context"
	"io"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// portable is the driver that gives each connection a reader and a writer
// goroutine. They only move bytes, and leave word for the loop.
type portable struct {
	targets []Target
	workers sync.WaitGroup
	wake    chan struct{}
	timer   *time.Timer
	batch   []*stream

	mutex   sync.Mutex
	pending []*stream
}

// stream is one connection of the portable driver.
type stream struct {
	driver *portable
	conn   *Conn
	cancel context.CancelFunc
	output chan []byte
	// Each direction swaps two buffers between the loop and a goroutine.
	spareOut, spareIn []byte
	ignored           atomic.Bool

	news   news // guarded by driver.mutex, like listed
	listed bool
}

// news is what happened to a stream since the loop last looked.
type news struct {
	input   []byte
	written bool
	err     error
}

func newPortable(targets []Target) *portable {
	return &portable{targets: targets, wake: make(chan struct{}, 1), timer: time.NewTimer(0)}
}

func (p *portable) open(c *Conn, target int) (socket, error) {
	ctx, cancel := context.WithCancel(context.Background())
	s := &stream{driver: p, conn: c, cancel: cancel, output: make(chan []byte, 1)}
	p.workers.Go(func() {
		wire, err := Dial(ctx, p.targets[target])
		if err != nil {
			s.report(news{err: err})
			return
		}
		p.workers.Go(func() { s.writeAll(ctx, wire) })
		s.readAll(wire)
	})
	return s, nil
}

func (p *portable) wait(deadline time.Duration) error {
	p.timer.Reset(deadline - Now())
	select {
	case <-p.wake:
	case <-p.timer.C:
		runtime.Gosched() // a loop that never waits would starve the goroutines
	}
	p.mutex.Lock()
	p.batch, p.pending = p.pending, p.batch[:0]
	p.mutex.Unlock()
	for _, s := range p.batch {
		s.dispatch()
	}
	return nil
}

func (p *portable) close() {
	p.timer.Stop()
	p.workers.Wait()
}

func (s *stream) dispatch() {
	s.driver.mutex.Lock()
	n := s.news
	s.news, s.listed = news{input: s.spareIn[:0]}, false
	s.driver.mutex.Unlock()
	s.spareIn = n.input

	if len(n.input) > 0 && !s.conn.closed {
		s.conn.deliver(n.input, Now())
	}
	if n.err != nil {
		s.conn.fail(n.err)
	} else if n.written {
		s.conn.unblock()
	}
}

func (s *stream) report(n news) {
	p := s.driver
	p.mutex.Lock()
	s.news.input = append(s.news.input, n.input...)
	s.news.written = s.news.written || n.written
	if s.news.err == nil {
		s.news.err = n.err
	}
	if !s.listed {
		s.listed = true
		p.pending = append(p.pending, s)
	}
	p.mutex.Unlock()
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (s *stream) readAll(wire io.Reader) {
	buffer := make([]byte, 512) // grows only on a busy connection
	for !s.ignored.Load() {
		n, err := wire.Read(buffer)
		s.report(news{input: buffer[:n], err: err})
		if err != nil {
			return
		}
		if n == len(buffer) && n < 64<<10 {
			buffer = make([]byte, 2*n)
		}
	}
}

func (s *stream) writeAll(ctx context.Context, wire io.Writer) {
	for {
		select {
		case <-ctx.Done():
			return
		case data := <-s.output:
			_, err := wire.Write(data)
			s.report(news{written: true, err: err})
		}
	}
}

func (s *stream) write() {
	c := s.conn
	c.blocked = true
	c.Out, s.spareOut = s.spareOut[:0], c.Out
	s.output <- s.spareOut
}

func (s *stream) ignore() { s.ignored.Store(true) }

func (s *stream) close() { s.cancel() }
