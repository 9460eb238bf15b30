package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/weirmq/weir/internal/bench"
)

const (
	backlogRow      = "backlog"
	backlogMessages = 10_000_000
)

var (
	earlyMemory, lateMemory = volume("peak memory in the first fifth"), volume("peak memory")
	fillRate                = rate("stored/s")
	liveRate, drainRate     = rate("live/s"), rate("drained/s")
	liveBeside, drainBeside = rate("live/s beside the drain"), rate("drained/s beside live traffic")
)

func growBacklog(ctx context.Context, s *session) ([][]string, error) {
	for _, round := range s.tryBacklog(ctx) {
		s.record(series{backlogRow, weirName}, round)
		fmt.Fprintf(s.progress, "%s: %s; %s; %s\n", backlogRow, round.summary(fillRate), round.summary(drainRate), round.summary(liveBeside))
	}
	of := func(m metric) figure { return s.figure(backlogRow, weirName, m) }
	total := s.scaled(backlogMessages)
	return [][]string{
		s.goalRow(fmt.Sprintf("Peak resident memory as one backlog grows to %s messages", bench.Grouped(total)),
			goal{metric: lateMemory, times: flat}, of(lateMemory), of(earlyMemory), "to "+bench.Grouped(total/5)),
		s.goalRow("Its drain, deliveries/s", goal{metric: drainRate, times: 0.5}, of(drainRate), of(liveRate), "live `fanin-q1`"),
		s.goalRow(fmt.Sprintf("Live `fanin-q1` while it drains, at %s a second", drainBeside.cell(of(drainBeside))),
			goal{metric: liveBeside, times: 0.7}, of(liveBeside), of(liveRate), "alone"),
	}, context.Cause(ctx)
}

// tryBacklog returns all rounds, as they share one backlog.
func (s *session) tryBacklog(ctx context.Context) (rounds []outcome) {
	broker, err := s.start(ctx, s.weirWith(withApplications))
	if err != nil {
		return []outcome{failed(err)}
	}
	defer broker.discard()
	live := broker.aim(s.config("fanin-q1"))
	stored := live
	stored.IDPrefix, stored.Messages = applicationPrefix, s.scaled(backlogMessages)/stored.Publishers
	a, err := job{Backlog: &backlogJob{stored, live, s.rounds}}.do(ctx, s.loadCPU, broker)
	if err != nil {
		return []outcome{failed(err)}
	}
	memory := a.Backlog.Resident
	for _, r := range a.Backlog.Rounds {
		rounds = append(rounds, outcome{Figures: map[string]float64{
			earlyMemory.name: float64(slices.Max(memory[:len(memory)/5])), lateMemory.name: float64(slices.Max(memory)), fillRate.name: a.Backlog.FillRate,
			liveRate.name: r.Live, drainRate.name: r.Drain, liveBeside.name: r.LiveBesideDrain, drainBeside.name: r.DrainBesideLive,
		}})
	}
	return rounds
}
