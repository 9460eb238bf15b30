package wasm

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weirmq/weir/sdk"
)

const (
	// atOnce is how many instances may be starting, and how many having a Tick.
	atOnce = 4
	// upkeepTime is the deadline of a call that the broker did not make.
	upkeepTime = 30 * time.Second
	// restTime follows a start that failed.
	restTime = time.Second
	// idleTime is how long an instance is kept unused, unless it is the last.
	idleTime = time.Minute
)

// grow starts instances for the calls that wait, or for none if the last instance
// is gone. It needs the lock.
func (p *pool) grow() {
	if p.startProblem != nil && p.instances+p.starting == 0 {
		p.refuseWaiting(p.startProblem)
	}
	for p.life.Err() == nil && p.startProblem == nil && p.needsInstance() {
		p.starting++
		p.away.Add(1)
		go p.start()
	}
}

func (p *pool) needsInstance() bool {
	m, all := p.module, p.instances+p.starting
	// A quarter of a shared limit is left for the instances to grow into.
	fits := m.totalMemory/m.memory >= int64(m.instances) ||
		m.memoryInUse.Load()+int64(p.starting+1)*p.instanceMemory <= m.totalMemory/4*3
	return all == 0 || p.starting < min(len(p.waiting), atOnce) && all < m.instances && fits
}

func (p *pool) start() {
	ctx, cancel := context.WithTimeout(p.life, upkeepTime)
	defer cancel()
	p.mu.Lock()
	ticks, fatalTick := p.ticks, p.fatalTick
	p.mu.Unlock()
	i, _, err := p.module.start(ctx)
	if err != nil {
		p.failStart(fmt.Errorf("another instance of the module cannot be started: %w", err))
		return
	}
	// The broker follows Init with a Tick, and a guest may count on that.
	if i.ticks = ticks; ticks > fatalTick {
		p.sendTick(i)
	}
	p.mu.Lock()
	p.instances++
	if i.broken {
		p.fatalTick = ticks
	}
	if p.reaper == nil && p.life.Err() == nil {
		p.reaper = time.AfterFunc(idleTime, p.reap)
	}
	p.mu.Unlock()
	p.put(i)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.starting--
	p.grow()
}

func (p *pool) failStart(err error) {
	defer p.away.Done()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.startProblem == nil && p.life.Err() == nil {
		p.module.host.Logger().Error("the module's pool cannot grow", "error", err)
		time.AfterFunc(restTime, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.startProblem = nil; len(p.waiting) > 0 {
				p.grow()
			}
		})
	}
	p.starting--
	p.startProblem = err
	p.grow()
}

// retire ends an instance that is away, and replaces it if there is need.
func (p *pool) retire(i *instance) {
	defer p.away.Done()
	ctx, cancel := context.WithTimeout(context.Background(), upkeepTime)
	defer cancel()
	if err := i.close(ctx); err != nil {
		p.module.host.Logger().Warn("an instance of the module failed in Close", "error", err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.instances--
	p.grow()
}

// reap closes the instances that a past burst of calls has left.
func (p *pool) reap() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for place := len(p.idle) - 2; place >= 0; place-- {
		if time.Since(p.idle[place].lastUsed) >= idleTime {
			go p.retire(p.lend(place))
		}
	}
	if p.instances > 1 && p.life.Err() == nil {
		p.reaper.Reset(idleTime)
	} else {
		p.reaper = nil
	}
}

// spreadTick notes that first is about to have the broker's Tick. The others get
// theirs a few at a time, since each has its own copy of what a Tick refreshes.
func (p *pool) spreadTick(first *instance) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.ticks++
	first.ticks = p.ticks
	p.tickIdle()
}

// mayTick needs the lock, like tickIdle and tick.
func (p *pool) mayTick(i *instance) bool {
	return i.ticks < p.ticks && p.ticking < min(atOnce, max(1, p.instances/4))
}

func (p *pool) tickIdle() {
	for {
		place := slices.IndexFunc(p.idle, p.mayTick)
		if place < 0 {
			return
		}
		p.tick(p.lend(place))
	}
}

func (p *pool) tick(i *instance) {
	i.ticks = p.ticks
	p.ticking++
	go func() {
		p.sendTick(i)
		p.put(i)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.ticking--
		p.tickIdle()
	}()
}

func (p *pool) sendTick(i *instance) {
	ctx, cancel := context.WithTimeout(p.life, upkeepTime)
	defer cancel()
	if err := i.ask(ctx, sdk.Call_CALL_TICK, &sdk.TickRequest{}, &sdk.TickResponse{}); err != nil && p.life.Err() == nil {
		p.module.host.Logger().Warn("an instance of the module failed in Tick", "error", err)
	}
}
