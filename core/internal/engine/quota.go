package engine

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/maphash"
	"math"
	"strings"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/internal/cluster"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/storage"
)

const (
	usageTopic = "usage"
	// usageEvery is how often a node asks the others, and usageTime how long it waits.
	usageEvery = time.Second
	usageTime  = 2 * time.Second
)

// usage is one node's part of the limits that hold for a whole cluster. It crosses
// between nodes, so fields are only ever added.
type usage struct {
	// Demand is in messages a second.
	Demand        float64
	CleanSessions int64
}

// quota divides those limits among the nodes, which tell each other what they use.
// Only a connection that would be refused waits for that.
type quota struct {
	engine *Engine
	desk   *cluster.Desk
	demand atomic.Uint64 // the bits of a float64
	// asking guards the rest.
	asking flow.Lock
	// others are the other nodes' last answers, and otherClean their sum of sessions.
	others     map[string]usage
	otherClean int64
}

// startQuota comes before the first client.
func (e *Engine) startQuota(desk *cluster.Desk) error {
	total, sessions := float64(e.node.Rates.TotalMessages), e.node.Limits.Sessions
	if total > 0 {
		e.node.Allowance = limits.NewAllowance(total, e.config.Now())
	}
	if e.cluster == nil || total == 0 && sessions == 0 {
		return nil
	}
	if total > 0 {
		e.node.Allowance.SetRate(total / float64(e.cluster.members.Count()))
	}
	if sessions > 0 {
		if err := e.countStoredSessions(); err != nil {
			return fmt.Errorf("count the cluster's sessions: %w", err)
		}
	}
	q := &quota{engine: e, desk: desk, asking: flow.NewLock()}
	desk.Answer(usageTopic, func(context.Context, []byte) ([]byte, error) {
		return binary.Append(nil, binary.BigEndian, usage{math.Float64frombits(q.demand.Load()), e.node.Sessions.Load()})
	})
	e.running.Go(q.run)
	e.running.Go(func() { e.cluster.recounts.Run(e.ctx, q.recount) })
	return nil
}

func (e *Engine) countStoredSessions() error {
	seed, stored := maphash.MakeSeed(), map[uint64]struct{}{}
	return e.config.Seams.Table.Watch(e.ctx, storage.Sessions, func(change storage.Change) {
		if strings.Contains(change.Key, "\x00") { // only a part of a session
			return
		}
		before, id := len(stored), maphash.String(seed, change.Key)
		if stored[id] = struct{}{}; len(change.Value) == 0 {
			delete(stored, id)
		}
		e.node.OtherSessions.Add(int64(len(stored) - before))
	})
}

func (q *quota) run() {
	e, allowance := q.engine, q.engine.node.Allowance
	for last := time.Now(); flow.Sleep(e.admitting, e.cluster.members.Spaced(usageEvery)) == nil; {
		var own float64
		if allowance != nil {
			own, last = allowance.Demand()/time.Since(last).Seconds(), time.Now()
			q.demand.Store(math.Float64bits(own))
		}
		if demands := q.count(); allowance != nil {
			allowance.SetRate(limits.Share(float64(e.node.Rates.TotalMessages), own, demands))
		}
	}
}

func (q *quota) recount(waiting []func()) error {
	q.count()
	for _, done := range waiting {
		done()
	}
	return nil
}

// count renews the number of the other nodes' sessions, and returns their demands.
func (q *quota) count() (demands []float64) {
	if q.asking.Take(q.engine.ctx) != nil {
		return nil
	}
	defer q.asking.Give()
	q.askOthers()
	var clean int64
	for _, other := range q.others {
		demands, clean = append(demands, other.Demand), clean+other.CleanSessions
	}
	q.engine.node.OtherSessions.Add(clean - q.otherClean)
	q.otherClean = clean
	return demands
}

// askOthers takes a node that does not answer to have the sessions that it had, and
// to want all that it can get.
func (q *quota) askOthers() {
	ctx, cancel := context.WithTimeout(q.engine.admitting, usageTime)
	defer cancel()
	heard := map[string]usage{}
	for _, reply := range q.engine.calls.Ask(ctx, usageTopic, nil) {
		var said usage
		if _, err := binary.Decode(reply.Body, binary.BigEndian, &said); err != nil {
			said = usage{math.Inf(1), q.others[reply.Node].CleanSessions}
		}
		heard[reply.Node] = said
	}
	delete(heard, q.desk.Name)
	q.others = heard
}
