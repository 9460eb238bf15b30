package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/weirmq/weir/internal/bench"
)

// session is one run of this program. Its tables share what they have in common.
type session struct {
	*rig
	*options
	contenders []contender
	progress   io.Writer

	runs map[series][]outcome
	// touched are the series of the table that is being measured.
	touched []series
	kafka   service // once a table has asked for it
}

// series names the rounds of one broker, or other subject, in one row.
type series struct{ Row, Who string }

// entry says how to measure a series. Where there are several ways, all run in
// the first round, and the best by the metric goes on.
type entry struct {
	series
	metric metric
	ways   []way
}

type way struct {
	name string
	try  func(context.Context) outcome
}

func single(row, who string, m metric, try func(context.Context) outcome) entry {
	return entry{series{row, who}, m, []way{{try: try}}}
}

func newSession(o *options, progress io.Writer) (*session, error) {
	contenders, err := findContenders(o, progress)
	if err != nil {
		return nil, err
	}
	r, err := newRig(o)
	if err != nil {
		return nil, err
	}
	return &session{rig: r, options: o, contenders: contenders, progress: progress, runs: map[series][]outcome{}}, nil
}

func (s *session) close() {
	if s.kafka.Process != nil {
		s.kafka.Kill()
	}
	_ = os.RemoveAll(s.rig.dir)
}

func (s *session) measureTable(ctx context.Context, t table) (section, error) {
	s.touched = nil
	result := section{Name: t.name}
	if err := t.measure(ctx, s, &result); err != nil {
		return result, err
	}
	for _, each := range s.touched {
		result.Series = append(result.Series, savedSeries{each, s.runs[each]})
	}
	result.Markdown += result.listVoids()
	return result, nil
}

// interleave runs every entry once a round, those of a group one after the other.
// A series that has its rounds already is not run again.
func (s *session) interleave(ctx context.Context, rounds int, groups ...[]entry) error {
	for round := range rounds {
		for _, group := range groups {
			for i := range group {
				e := &group[(i+round)%len(group)] // nobody is always first
				if len(s.runs[e.series]) <= round {
					s.record(e.series, s.tryWays(ctx, e, fmt.Sprintf("round %d/%d", round+1, rounds)))
				}
				if s.touch(e.series); ctx.Err() != nil {
					return context.Cause(ctx)
				}
			}
		}
	}
	return nil
}

func (s *session) tryWays(ctx context.Context, e *entry, title string) (best outcome) {
	for i, w := range e.ways {
		result := w.try(ctx)
		fmt.Fprintf(s.progress, "%s  %-16s  %-23s  %s\n", title, e.Row, strings.TrimSpace(e.Who+" "+w.name), result.summary(e.metric))
		if so := summarize([]outcome{best}, e.metric); i == 0 || e.metric.better(so, summarize([]outcome{result}, e.metric)) != so {
			best, e.ways = result, []way{w}
		}
	}
	return best
}

func (s *session) record(each series, result outcome) {
	s.runs[each] = append(s.runs[each], result)
	s.touch(each)
}

func (s *session) touch(each series) {
	if !slices.Contains(s.touched, each) {
		s.touched = append(s.touched, each)
	}
}

func (s *session) figure(row, who string, m metric) figure {
	return summarize(s.runs[series{row, who}], m)
}

// field returns an entry for each of the named brokers that takes part.
func (s *session) field(row string, m metric, try func(context.Context, contender) outcome, brokers ...string) (entries []entry) {
	for _, broker := range brokers {
		e := entry{series: series{row, broker}, metric: m}
		for _, c := range s.contenders {
			if c.broker == broker {
				e.ways = append(e.ways, way{c.variant, func(ctx context.Context) outcome { return try(ctx, c) }})
			}
		}
		if len(e.ways) > 0 {
			entries = append(entries, e)
		}
	}
	return entries
}

// standard returns the entries of a workload, in the row of its name.
func (s *session) standard(config bench.Config, brokers ...string) []entry {
	try := func(ctx context.Context, c contender) outcome { return s.measure(ctx, c, config) }
	return s.field(config.Name, metricsOf(config.Workload)[0], try, brokers...)
}

// present returns the brokers that take part, without the relay.
func (s *session) present() []string {
	names := namesOf(s.contenders, func(c contender) string { return c.broker })
	return slices.DeleteFunc(names, func(name string) bool { return name == relayName })
}

// bestPeer returns the best figure of a row other than Weir's.
func (s *session) bestPeer(row string, m metric) figure {
	return m.better(s.figure(row, mosquittoName, m), s.figure(row, flashMQName, m))
}

// weirWith returns Weir with more in its configuration.
func (s *session) weirWith(settings string) contender {
	weir := s.contenders[0]
	weir.configure = func(at site) string { return weirConfig(at) + settings }
	return weir
}
