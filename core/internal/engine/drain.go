package engine

import (
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/internal/control"
)

// drainStep is how often a draining node sends some clients away.
const drainStep = 50 * time.Millisecond

var errDraining = errors.New("draining: an operator is moving this node's clients away")

// Drain is an operator's order to send the clients away, and its progress.
type Drain struct {
	ordered flow.Signal

	mu    sync.Mutex
	state control.Drain
	// paid is when the clients that were sent away so far had their turn.
	paid time.Time
}

// NewDrain returns a Drain with no order.
func NewDrain() *Drain { return &Drain{ordered: flow.NewSignal()} }

func (d *Drain) current() control.Drain {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.state
}

func (d *Drain) active() bool { return d.current().Rate > 0 }

// due returns how many may go now. A stall is made up for by one second's worth at most.
func (d *Drain) due(now time.Time) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.state.Rate == 0 {
		return 0
	}
	each := max(1, time.Second/time.Duration(d.state.Rate))
	earned := max(0, now.Sub(d.paid)).Truncate(each)
	d.paid = d.paid.Add(earned)
	return min(int(earned/each), d.state.Rate)
}

func (d *Drain) count(sent int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.state.Rate > 0 {
		d.state.Disconnected += int64(sent)
	}
}

// DrainNode implements control.Guard. A new rate keeps the progress so far.
func (e *Engine) DrainNode(rate int) {
	d, now := e.config.Drain, e.config.Now()
	d.mu.Lock()
	defer d.mu.Unlock()
	if rate == 0 {
		d.state = control.Drain{}
	} else if d.state.Rate == 0 {
		d.state.Started = now
	}
	d.state.Rate, d.paid = rate, now
	d.ordered.Nudge()
}

func (e *Engine) drainWhenTold(random *rand.Rand) {
	for {
		for e.config.Drain.active() {
			if e.sendAway(e.config.Drain.due(e.config.Now()), random.IntN(len(e.shards))) != nil || flow.Sleep(e.admitting, drainStep) != nil {
				return
			}
		}
		select {
		case <-e.config.Drain.ordered:
		case <-e.admitting.Done():
			return
		}
	}
}

// sendAway disconnects up to count clients, a few in each turn of a loop.
func (e *Engine) sendAway(count, firstShard int) error {
	const atOnce = 256
	for i, empty := firstShard, 0; count > 0 && empty < len(e.shards) && e.config.Drain.active(); i++ {
		s, most, answer := e.shards[i%len(e.shards)], min(count, atOnce), make(chan int, 1)
		s.loop.Post(func() {
			sent := s.hub.SendAway(most)
			e.config.Drain.count(sent)
			answer <- sent
		})
		select {
		case sent := <-answer:
			if count, empty = count-sent, empty+1; sent > 0 {
				empty = 0
			}
		case <-e.admitting.Done():
			return ErrStopped
		}
	}
	return nil
}

// NodeState implements control.Guard.
func (e *Engine) NodeState() control.NodeState {
	state := control.NodeState{Drain: e.config.Drain.current()}
	for i := range e.partitions {
		if e.cluster == nil || e.ctx.Err() == nil && e.cluster.leads[i].serving.Load() {
			state.Partitions = append(state.Partitions, i)
		}
	}
	return state
}
