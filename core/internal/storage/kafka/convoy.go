package kafka

import (
	"context"
	"sync"
)

// convoy lets concurrent questions share requests. A question never joins a
// request that has left, so its answer is no older than it is.
type convoy[Q, A any] struct {
	// lanes is how many requests may be on their way at once.
	lanes int
	// fits, if set, says whether a question may join others.
	fits func(others []Q, question Q) bool
	send func(questions []Q) (A, error)

	mu      sync.Mutex
	waiting []*trip[Q, A]
	busy    int
}

// trip is one request and its answer.
type trip[Q, A any] struct {
	questions []Q
	done      chan struct{}
	answer    A
	err       error
}

func (c *convoy[Q, A]) join(question Q) *trip[Q, A] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n := len(c.waiting); n == 0 || c.fits != nil && !c.fits(c.waiting[n-1].questions, question) {
		c.waiting = append(c.waiting, &trip[Q, A]{done: make(chan struct{})})
		if c.busy < c.lanes {
			c.busy++
			go c.drive()
		}
	}
	t := c.waiting[len(c.waiting)-1]
	t.questions = append(t.questions, question)
	return t
}

func (c *convoy[Q, A]) drive() {
	for t := c.next(); t != nil; t = c.next() {
		t.answer, t.err = c.send(t.questions)
		close(t.done)
	}
}

func (c *convoy[Q, A]) next() *trip[Q, A] {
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

func (t *trip[Q, A]) wait(ctx context.Context) (answer A, err error) {
	select {
	case <-t.done:
		return t.answer, t.err
	case <-ctx.Done():
		return answer, context.Cause(ctx)
	}
}
