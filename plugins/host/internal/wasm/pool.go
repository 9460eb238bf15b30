package wasm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

var errClosed = errors.New("the module is not loaded")

// pool lends a module's instances to calls.
//
// A call never starts an instance itself. It takes whichever is free first, a new
// one or a returned one, so that a burst of short calls does not make an instance
// each.
type pool struct {
	module *module
	// life ends at close, and bounds the upkeep.
	life context.Context
	end  context.CancelFunc
	// away counts instances that are lent out or in upkeep.
	away sync.WaitGroup

	mu sync.Mutex
	// idle is in the order of last use. Calls take the last, so that the first go
	// unused and can be closed.
	idle    []*instance
	waiting []chan loan
	// instances does not count those that are starting.
	instances, starting int
	// instanceMemory is what the last instance had when it was returned.
	instanceMemory int64
	// startProblem is why the last start failed, until it is time for another.
	startProblem error
	// ticks counts the broker's. New instances go without the one that broke one of
	// them, or they would be replaced without end.
	ticks, fatalTick int
	ticking          int
	reaper           *time.Timer
}

// loan is the answer to a call that waits.
type loan struct {
	instance *instance
	err      error
}

func newPool(m *module, first *instance) *pool {
	p := &pool{module: m, idle: []*instance{first}, instances: 1, instanceMemory: int64(len(first.memory.data))}
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

// take returns an instance, which must be put back.
func (p *pool) take(ctx context.Context) (*instance, error) {
	p.mu.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		defer p.mu.Unlock()
		return p.lend(last), nil
	}
	if p.life.Err() != nil {
		p.mu.Unlock()
		return nil, errClosed
	}
	answer := make(chan loan, 1)
	p.waiting = append(p.waiting, answer)
	p.grow()
	p.mu.Unlock()

	select {
	case l := <-answer:
		return l.instance, l.err
	case <-ctx.Done():
	}
	p.mu.Lock()
	if place := slices.Index(p.waiting, answer); place >= 0 {
		p.waiting = slices.Delete(p.waiting, place, place+1)
		answer <- loan{}
	}
	busy := p.instances
	p.mu.Unlock()
	if l := <-answer; l.instance != nil {
		p.put(l.instance)
	}
	return nil, fmt.Errorf("all %d instances of the module were busy: %w", busy, ctx.Err())
}

// lend takes an idle instance out. It needs the lock.
func (p *pool) lend(place int) *instance {
	i := p.idle[place]
	p.idle = slices.Delete(p.idle, place, place+1)
	p.away.Add(1)
	return i
}

func (p *pool) put(i *instance) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if i.broken || p.life.Err() != nil {
		go p.retire(i)
		return
	}
	p.instanceMemory = int64(len(i.memory.data))
	switch {
	case p.mayTick(i):
		p.tick(i)
	case len(p.waiting) > 0:
		p.waiting[0] <- loan{instance: i}
		p.waiting = p.waiting[1:]
	default:
		place := len(p.idle)
		for place > 0 && p.idle[place-1].lastUsed.After(i.lastUsed) {
			place--
		}
		p.idle = slices.Insert(p.idle, place, i)
		p.away.Done()
	}
}

// refuseWaiting needs the lock.
func (p *pool) refuseWaiting(err error) {
	for _, answer := range p.waiting {
		answer <- loan{err: err}
	}
	p.waiting = nil
}

// close closes every instance: the idle ones now, the others when they come back.
// It waits for those until ctx ends.
func (p *pool) close(ctx context.Context) error {
	p.mu.Lock()
	if p.life.Err() != nil {
		p.mu.Unlock()
		return nil
	}
	p.end()
	p.refuseWaiting(errClosed)
	if p.reaper != nil {
		p.reaper.Stop()
	}
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()

	problems := make([]error, len(idle))
	var closing sync.WaitGroup
	for place, i := range idle {
		closing.Go(func() { problems[place] = i.close(ctx) })
	}
	closing.Wait()
	closed := make(chan struct{})
	go func() {
		p.away.Wait()
		p.module.close()
		close(closed)
	}()
	select {
	case <-closed:
		return cmp.Or(problems...)
	case <-ctx.Done():
		return cmp.Or(cmp.Or(problems...), ctx.Err())
	}
}
