package flow

import (
	"context"
	"runtime"
	"sync"
)

// Convoy lets concurrent questions share requests. A question never joins a
// request that has left, so its answer is no older than it is.
type Convoy[Q, A any] struct {
	// Lanes is how many requests may be on their way at once.
	Lanes int
	// Fits, if set, says whether a question may join others.
	Fits func(others []Q, question Q) bool
	Send func(questions []Q) (A, error)

	mu      sync.Mutex
	waiting []*Trip[Q, A]
	busy    int
}

// Trip is one request and its answer.
type Trip[Q, A any] struct {
	questions []Q
	done      chan struct{}
	answer    A
	err       error
}

// Join never blocks.
func (c *Convoy[Q, A]) Join(question Q) *Trip[Q, A] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n := len(c.waiting); n == 0 || c.Fits != nil && !c.Fits(c.waiting[n-1].questions, question) {
		c.waiting = append(c.waiting, &Trip[Q, A]{done: make(chan struct{})})
		if c.busy < c.Lanes {
			c.busy++
			go c.drive()
		}
	}
	t := c.waiting[len(c.waiting)-1]
	t.questions = append(t.questions, question)
	return t
}

func (c *Convoy[Q, A]) drive() {
	for t := c.next(); t != nil; t = c.next() {
		t.answer, t.err = c.Send(t.questions)
		close(t.done)
	}
}

func (c *Convoy[Q, A]) next() *Trip[Q, A] {
	Gather(runtime.Gosched, c.boarded)
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.waiting) == 0 {
		c.busy--
		return nil
	}
	t := c.waiting[0]
	c.waiting[0], c.waiting = nil, c.waiting[1:]
	return t
}

func (c *Convoy[Q, A]) boarded() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.waiting) == 0 {
		return 0
	}
	return len(c.waiting[0].questions)
}

// Wait returns the answer. The request goes on if ctx ends.
func (t *Trip[Q, A]) Wait(ctx context.Context) (answer A, err error) {
	select {
	case <-t.done:
		return t.answer, t.err
	case <-ctx.Done():
		return answer, context.Cause(ctx)
	}
}

// Gather lets the goroutines that are ready to run add to a batch, while that
// makes it grow. One answer wakes many, and the first of them would otherwise
// leave alone. It waits for no timer, so an idle node loses no time.
func Gather(yield func(), size func() int) {
	const mostYields = 3
	for before, now, yields := 0, size(), 0; now > before && yields < mostYields; yields++ {
		yield()
		before, now = now, size()
	}
}
