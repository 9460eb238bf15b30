package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/weirmq/weir/internal/bench"
)

// syncsAllowed is how many a stored round trip may take beyond the best peer's time.
const syncsAllowed = 1.5

// oneNodeGoals refer to the best peer. There is one for each of metricsOf.
var oneNodeGoals = map[string][]goal{
	"fanin-q0":  {{metric: throughput, times: 1.25}},
	"fanin-q1":  {{metric: throughput, times: 2}},
	"fanout-q0": {{metric: throughput, times: 1.25}},
	"fanout-q1": {{metric: throughput, times: 2}},
	"p2p-q1":    {{metric: throughput, times: 1}},
	"ping-q0":   {{metric: roundTrip, times: 1.2}},
	"ping-q1":   {{metric: roundTrip, times: 1}},
	"idle":      {{metric: memory, absolute: 2500}, {metric: connects, times: 1}},
}

// storedPing is the row that waits for a sync, and beside which the disk is measured.
const storedPing = "ping-q1"

func measureOneNode(ctx context.Context, s *session, out *section) error {
	var groups [][]entry
	for _, name := range bench.WorkloadNames() {
		if s.wants(name) {
			group := s.standard(s.config(name), everyone...)
			if name == storedPing {
				group = append(group, s.diskEntry(storedPing))
			}
			groups = append(groups, group)
		}
	}
	if err := s.interleave(ctx, s.rounds, groups...); err != nil {
		return err
	}
	out.Markdown, out.Chart = s.tabulateOneNode(), s.chart()
	return nil
}

func (s *session) tabulateOneNode() string {
	brokers := s.present()
	g := newGrid(slices.Concat([]string{"Workload"}, columns(brokers), []string{"Limit:", "Weir ÷ the best:", "Target", "Verdict"})...)
	for _, name := range bench.WorkloadNames() {
		if !s.wants(name) {
			continue
		}
		for _, aim := range oneNodeGoals[name] {
			m := aim.metric
			weir, best := s.figure(name, weirName, m), s.bestPeer(name, m)
			target, bound := aim.String(), aim.bound(best)
			if name == storedPing {
				sync := s.figure(name, diskName, appendSync)
				bound.value, bound.void = bound.value+syncsAllowed*sync.value, bound.void || !sync.valid()
				target = fmt.Sprintf("≤ the best + %g syncs: %s", syncsAllowed, m.cell(bound))
			}
			g.add(slices.Concat([]string{fmt.Sprintf("`%s`, %s", name, m.name)}, s.cells(name, m, brokers),
				[]string{s.limit(name, storedPing, s.config(name), m), ratio(weir, best), target, s.verdict(m, weir, bound)})...)
		}
	}
	return g.with("In brackets is the broker's CPU time per delivery.", limitNote, s.describeDisk(storedPing))
}

const limitNote = "The limit is what a bare loopback relay reaches under the same load; for stored messages, with the bare disk added where that is slower."

// limit is the cell for the best that a broker could do on this machine.
func (s *session) limit(relayRow, diskRow string, c bench.Config, m metric) string {
	relay := s.figure(relayRow, relayName, m).plain()
	switch disk := s.diskBound(diskRow, c); {
	case m.name == memory.name:
		return nothing
	case c.QoS == 0 || !disk.valid():
	case m.name == roundTrip.name && relay.valid():
		relay.value += s.figure(diskRow, diskName, overwriteSync).value
		return m.cell(relay) + " (with a sync)"
	case m.name == throughput.name && (!relay.valid() || disk.value < relay.value):
		return m.cell(disk) + " (disk)"
	}
	return m.cell(relay)
}
