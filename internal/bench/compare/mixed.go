package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/weirmq/weir/internal/bench"
)

const (
	mixedRow     = "mixed"
	stormClients = 2000
)

var (
	mixedFanIn  = rate("`fanin-q1`, deliveries/s")
	mixedFanOut = rate("`fanout-q0`, deliveries/s")
	mixedStorm  = rate("the storm, connects/s")
)

// measureMixed has four kinds of clients share a broker.
func measureMixed(ctx context.Context, s *session, out *section) error {
	if err := s.interleave(ctx, s.rounds, s.field(mixedRow, mixedFanIn, s.tryMixed, everyone...)); err != nil {
		return err
	}
	g := newGrid(slices.Concat([]string{"All at once"}, columns(s.present()), []string{"Limit:", "Weir ÷ the best:"})...)
	for _, m := range []metric{mixedFanIn, mixedFanOut, mixedStorm, resident} {
		limit := m.cell(s.figure(mixedRow, relayName, m))
		if m.name == resident.name {
			limit = nothing
		}
		g.add(slices.Concat([]string{m.name}, s.cells(mixedRow, m, s.present()),
			[]string{limit, ratio(s.figure(mixedRow, weirName, m), s.bestPeer(mixedRow, m))})...)
	}
	out.Markdown = g.with(fmt.Sprintf("A second persistent subscriber to the fan-in never reads, and once a second %s persistent clients drop their "+
		"connections, come back and subscribe. Each kind takes what it can get, so read the rows together. The limit is the bare relay.", bench.Grouped(stormClients)))
	return nil
}

func (s *session) tryMixed(ctx context.Context, c contender) outcome {
	broker, err := s.start(ctx, c)
	if err != nil {
		return failed(err)
	}
	defer broker.discard()
	fanIn, fanOut, storm := s.config("fanin-q1"), s.config("fanout-q0"), s.config("idle")
	fanIn.Stalled = 1
	storm.Subscribers, storm.Storm, storm.Persistent, storm.QoS = stormClients, time.Second, true, 1
	configs := []bench.Config{broker.aim(fanIn), broker.aim(fanOut), broker.aim(storm)}
	for i := range configs { // even the relay's brief run has the calm after its storm
		configs[i].Duration = max(configs[i].Duration, min(s.duration, storm.Storm))
	}
	a, err := job{Mixed: configs}.do(ctx, s.loadCPU, broker)
	for _, result := range a.Mixed {
		if err == nil {
			err = result.Err()
		}
	}
	if err != nil {
		return failed(err)
	}
	return outcome{Figures: map[string]float64{
		mixedFanIn.name: a.Mixed[0].DeliveriesPerSecond, mixedFanOut.name: a.Mixed[1].DeliveriesPerSecond, mixedStorm.name: a.Mixed[2].ConnectsPerSecond,
		resident.name: float64(a.Mixed[0].Broker.Resident), loadCPU: a.Mixed[0].LoadCPU,
	}}
}
