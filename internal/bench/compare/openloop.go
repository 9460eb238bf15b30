package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/weirmq/weir/internal/bench"
)

// openWindow lets a broker fall far behind before a publisher waits, and keeps all
// publishers together within the 65,535 messages that FlashMQ can queue.
const openWindow = 600

// stolen is the share of a run for which the machine's host had stopped it. From
// muchStolen on, those pauses are the tail of any broker's latency.
var stolen = cost("time stolen")

const muchStolen = 0.02

// measureOpenLoop offers half of each broker's peak to that broker, and to all faster ones.
func measureOpenLoop(ctx context.Context, s *session, out *section) error {
	base := s.config("fanin-q1")
	if err := s.interleave(ctx, s.rounds, s.standard(base, s.present()...)); err != nil {
		return err
	}
	peak := func(broker string) float64 { return s.figure(base.Name, broker, throughput).value }
	ranked := slices.DeleteFunc(s.present(), func(broker string) bool { return peak(broker) == 0 })
	slices.SortFunc(ranked, func(a, b string) int { return cmp.Compare(peak(a), peak(b)) })

	var groups [][]entry
	for i, broker := range ranked {
		config := base
		config.Name, config.Window, config.Rate = "half of "+broker, openWindow, math.Ceil(peak(broker)/2)
		// A count, so that no late message escapes the figures when the time is up.
		config.Messages = int(math.Ceil(config.Rate * s.duration.Seconds() / float64(config.Publishers)))
		try := func(ctx context.Context, c contender) outcome { return s.measureStolen(ctx, c, config) }
		groups = append(groups, s.field(config.Name, p99, try, append(slices.Clone(ranked[i:]), relayName)...))
	}
	if err := s.interleave(ctx, s.rounds, groups...); err != nil {
		return err
	}

	g := newGrid(slices.Concat([]string{"Messages a second"}, columns(s.present()), []string{"Limit:"})...)
	for _, paced := range ranked {
		cells := []string{fmt.Sprintf("%s, half of %s's peak", bench.Grouped(math.Ceil(peak(paced)/2)), paced)}
		for _, broker := range append(s.present(), relayName) {
			cells = append(cells, s.percentiles("half of "+paced, broker))
		}
		g.add(cells...)
	}
	out.Markdown = g.with("Each cell is the median, p99 and p99.9 of `fanin-q1` at a fixed rate. Latency runs from when a message was due, " +
		"not from when it was sent, and every message counts. Brokers in one row get the same rate, and none gets more than half of its own peak. " +
		"The limit is the bare relay, which shows what the load itself adds. " +
		"In brackets is the share of the time for which a virtual machine's host had stopped it, if that is 2% or more.")
	return nil
}

func (s *session) measureStolen(ctx context.Context, c contender, config bench.Config) outcome {
	allBefore, stolenBefore := machineTime()
	o := s.measure(ctx, c, config)
	if all, stolenAfter := machineTime(); o.Figures != nil {
		o.Figures[stolen.name] = (stolenAfter - stolenBefore) / max(1, all-allBefore)
	}
	return o
}

func (s *session) percentiles(row, broker string) string {
	last := s.figure(row, broker, p999)
	if !last.valid() {
		return p999.cell(last)
	}
	cell := strings.Join([]string{roundTrip.format(s.figure(row, broker, roundTrip).value), p99.format(s.figure(row, broker, p99).value), p999.cell(last)}, " / ")
	if share := s.figure(row, broker, stolen).value; share >= muchStolen {
		cell += fmt.Sprintf(" (%.0f%%)", 100*share)
	}
	return cell
}
