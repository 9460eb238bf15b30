package flow

import (
	"context"
	"sync"
	"sync/atomic"
)

// mostIdle bounds the goroutines that a Crew keeps between jobs.
const mostIdle = 128

// Crew gives each job a goroutine at once, and uses them again: growing the stack
// of a new one costs as much as a short call to an extension.
type Crew struct {
	ended   <-chan struct{}
	running *sync.WaitGroup
	jobs    chan func()
	idle    atomic.Int32
}

// NewCrew returns a Crew whose goroutines count in running, and end after ctx.
func NewCrew(ctx context.Context, running *sync.WaitGroup) *Crew {
	return &Crew{ended: ctx.Done(), running: running, jobs: make(chan func())}
}

// Go never blocks, and job always runs.
func (c *Crew) Go(job func()) {
	select {
	case c.jobs <- job:
	default:
		c.running.Go(func() {
			for ; job != nil; job = c.next() {
				job()
				job = nil // so that what it holds is freed during the wait
			}
		})
	}
}

// next returns nil if the goroutine is to end.
func (c *Crew) next() func() {
	defer c.idle.Add(-1)
	if c.idle.Add(1) > mostIdle {
		return nil
	}
	select {
	case job := <-c.jobs:
		return job
	case <-c.ended:
		return nil
	}
}
