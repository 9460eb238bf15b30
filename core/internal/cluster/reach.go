package cluster

import (
	"context"
	"fmt"
	"time"
)

const (
	// probesPerLease is off the beat of the heartbeats, as a simulation cannot repeat
	// the order of two timers that are due at once.
	probesPerLease = 7
	// passesThatProve take about half a lease.
	passesThatProve = 4
)

// reach is what a heartbeat tells of a node's way to storage. It is zero while no
// node has cause to try that.
type reach struct {
	cutOff bool
	// passes counts the probes that have succeeded in a row.
	passes uint64
}

// AwaitStranded returns why this node should give up its work: its heartbeats get
// through, but it cannot reach some storage that another node can. It returns nil
// if ctx ends first.
//
// A node that is in trouble probes, and says so if that fails. The others then
// probe too. As they all try the same, an outage of a server strands nobody, and
// neither does one that answers but refuses writes. probe tries until its context ends.
func (m *Members) AwaitStranded(ctx context.Context, troubled func() bool, probe func(context.Context) error) error {
	ticker := time.NewTicker(m.lease / probesPerLease)
	defer ticker.Stop()
	var (
		own reach
		// fewest are the others' passes, at their lowest since this node was cut off.
		fewest = map[uint64]uint64{}
	)
	for ; ; m.setReach(own) {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return nil
		}
		if !own.cutOff {
			clear(fewest)
		}
		asked, witness := m.othersReach(fewest)
		if !asked && !troubled() {
			own = reach{}
			continue
		}
		trying, cancel := context.WithTimeout(ctx, m.lease/2)
		err := probe(trying)
		cancel()
		if err == nil {
			own = reach{passes: own.passes + 1}
		} else if own = (reach{cutOff: troubled()}); own.cutOff && witness != "" && ctx.Err() == nil {
			return fmt.Errorf("it cannot reach storage that the node %q can, and leaves its work to the others: %w", witness, err)
		}
	}
}

// othersReach reports whether another node is cut off, and names one that has passed
// often enough since fewest, which it keeps up to date.
func (m *Members) othersReach(fewest map[uint64]uint64) (cutOff bool, witness string) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, node := range m.working {
		other := m.nodes[node]
		if node == m.env.Self {
			continue
		}
		if least, ok := fewest[node]; !ok || other.reach.passes < least {
			fewest[node] = other.reach.passes
		}
		if cutOff = cutOff || other.reach.cutOff; other.reach.passes >= fewest[node]+passesThatProve {
			witness = other.name
		}
	}
	return cutOff, witness
}

func (m *Members) setReach(r reach) {
	m.mu.Lock()
	news := r.cutOff != m.reach.cutOff
	m.reach = r
	m.mu.Unlock()
	if news {
		m.hurry.Nudge()
	}
}
