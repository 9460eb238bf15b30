package api

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/observe"
)

// A chart has at most mostPoints, and by default at most usualPoints.
const (
	mostPoints  = 2016
	usualPoints = 360
)

// roundSteps ends with one that suits the longest span.
var roundSteps = []time.Duration{observe.FinestStep, 30 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute, 10 * time.Minute, 30 * time.Minute}

type point struct {
	Time          time.Time `json:"time" doc:"The start of the step. Steps in which no node ran are left out."`
	Seconds       float64   `json:"seconds" doc:"How much of the step it covers. The last one is not over yet."`
	Connections   float64   `json:"connections" doc:"Like the sizes after it, the mean over the step."`
	Sessions      float64   `json:"sessions"`
	Subscriptions float64   `json:"subscriptions"`
	BacklogBytes  float64   `json:"backlog_bytes"`
	MessagesIn    float64   `json:"messages_in" doc:"Like the rates after it, per second."`
	MessagesOut   float64   `json:"messages_out"`
	BytesIn       float64   `json:"bytes_in"`
	BytesOut      float64   `json:"bytes_out"`
	Dropped       float64   `json:"dropped"`
	StoreMean     *float64  `json:"store_mean_seconds,omitempty" doc:"A batch's wait for the log. Absent if nothing was stored."`
	StoreP99      *float64  `json:"store_p99_seconds,omitempty"`
	DeliveryMean  *float64  `json:"delivery_mean_seconds,omitempty" doc:"From publisher to connected subscriber. Absent if nothing was delivered."`
	DeliveryP99   *float64  `json:"delivery_p99_seconds,omitempty"`
}

func pointOf(p observe.Point) point {
	figure := func(which int) float64 { return readable(p.Figures[which]) }
	shown := point{
		Time: p.Time.UTC(), Seconds: rounded(p.Length.Seconds()), Connections: figure(observe.Connections), Sessions: figure(observe.Sessions),
		Subscriptions: figure(observe.Subscriptions), BacklogBytes: figure(observe.BacklogBytes), Dropped: figure(observe.Dropped),
		MessagesIn: figure(observe.MessagesIn), MessagesOut: figure(observe.MessagesOut), BytesIn: figure(observe.BytesIn), BytesOut: figure(observe.BytesOut),
	}
	shown.StoreMean, shown.StoreP99 = meanAndP99(&p.Store)
	shown.DeliveryMean, shown.DeliveryP99 = meanAndP99(&p.Delivery)
	return shown
}

// readable keeps the whole part of a value, and four digits in all.
func readable(value float64) float64 {
	scale := 1.0
	for value*scale < 1000 && scale < 1e6 {
		scale *= 10
	}
	return math.Round(value*scale) / scale
}

func meanAndP99(l *control.Latency) (mean, p99 *float64) {
	if l.Count() == 0 {
		return nil, nil
	}
	return new(rounded(float64(l.Micros) / 1e6 / float64(l.Count()))), new(rounded(l.Quantile(0.99).Seconds()))
}

type historyQuery struct {
	Span string `query:"span" maxLength:"32" default:"1h" doc:"How far back to go, up to 7d."`
	Step string `query:"step" maxLength:"32" doc:"The time between points: a multiple of 10s that gives at most 2016. By default a round one that gives at most 360."`
	Node string `query:"node" maxLength:"1000" doc:"Only this node's share."`
}

func (q *historyQuery) times() (span, step time.Duration, err error) {
	const finest = observe.FinestStep
	if span, err = parseSpan("query.span", q.Span, finest, observe.LongestSpan); err != nil {
		return 0, 0, err
	}
	stepFor := func(points time.Duration) time.Duration { return (span/points + finest - 1).Truncate(finest) }
	if q.Step == "" {
		at, _ := slices.BinarySearch(roundSteps, stepFor(usualPoints))
		return span, roundSteps[at], nil
	}
	if step, err = parseSpan("query.step", q.Step, stepFor(mostPoints), observe.LongestSpan); err == nil && step%finest != 0 {
		err = badField("query.step", "write a multiple of "+finest.String())
	}
	return span, step, err
}

func (a *api) addHistory() {
	type since struct {
		From time.Time `json:"from"`
	}
	recent := everyNode(a, "history", func(_ context.Context, q since) ([]byte, error) {
		return a.Monitor.History.Recent(q.From).Encode(), nil
	})
	answer(a, route{
		At: "GET /history", Command: "history", Summary: "List the figures of up to a week, oldest first",
		Columns: "time connections messages_in messages_out bytes_in bytes_out dropped backlog_bytes store_p99_seconds delivery_p99_seconds",
	},
		func(ctx context.Context, in *historyQuery) (page[point], error) {
			span, step, err := in.times()
			if err != nil {
				return page[point]{}, err
			}
			now, only := time.Now(), []string(nil)
			from := now.Add(-span).Truncate(step)
			if in.Node != "" {
				only = []string{in.Node}
			}
			// A node that does not answer is named, and its stored minutes stand in.
			found, _ := recent(ctx, since{from}, only...)
			chart, known := observe.NewChart(from, now, step), len(found.parts)+len(found.Missing) > 0
			for _, p := range found.parts {
				if err := chart.Add(p.Node, p.Value, true); err != nil {
					found.Missing = append(found.Missing, p.Node)
				}
			}
			err = a.Monitor.History.Stored(ctx, from, func(node string, encoded []byte) error {
				if in.Node != "" && node != in.Node {
					return nil
				}
				known = true
				return chart.Add(node, encoded, false)
			})
			if err == nil && !known {
				err = badField("query.node", fmt.Sprintf("no node named %q has run in that time", in.Node))
			}
			return lacking(pageOf(chart.Points(), "", pointOf), found), err
		})
}
