package api

import (
	"context"
	"math"
	"time"

	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/observe"
)

// figures are those of a node, or their sums.
type figures struct {
	Connections   int64                   `json:"connections"`
	Sessions      int64                   `json:"sessions" doc:"Connected or not."`
	Subscriptions int64                   `json:"subscriptions"`
	Retained      int64                   `json:"retained"`
	BacklogBytes  int64                   `json:"backlog_bytes"`
	BacklogBudget int64                   `json:"backlog_budget_bytes"`
	DispatchLag   float64                 `json:"dispatch_lag_seconds" doc:"The age of the oldest message that is being dispatched."`
	MessagesIn    int64                   `json:"messages_in" doc:"Like the counts after it, since the nodes started."`
	MessagesOut   int64                   `json:"messages_out"`
	BytesIn       int64                   `json:"bytes_in"`
	BytesOut      int64                   `json:"bytes_out"`
	Dropped       map[control.Cause]int64 `json:"dropped" doc:"Messages refused or not delivered, by cause."`
	Closed        map[control.Cause]int64 `json:"closed" doc:"Connections refused or ended, by cause."`
	CPU           float64                 `json:"cpu_seconds"`
	Memory        int64                   `json:"memory_bytes" doc:"Resident now."`
}

type nodeFigures struct {
	Node    string    `json:"node"`
	Version string    `json:"version"`
	Started time.Time `json:"started"`
	Problem string    `json:"problem,omitempty" doc:"Why it is not ready. Absent if it is."`
	Figures figures   `json:"figures" doc:"Its share. Only one node counts retained messages, backlogs and offline sessions."`
}

type stats struct {
	Time  time.Time     `json:"time"`
	Total figures       `json:"total"`
	Nodes []nodeFigures `json:"nodes" nullable:"false"`
	Partial
}

func (f *figures) add(o figures) {
	f.Connections, f.Sessions, f.Subscriptions = f.Connections+o.Connections, f.Sessions+o.Sessions, f.Subscriptions+o.Subscriptions
	f.Retained, f.BacklogBytes, f.BacklogBudget = f.Retained+o.Retained, f.BacklogBytes+o.BacklogBytes, f.BacklogBudget+o.BacklogBudget
	f.MessagesIn, f.MessagesOut, f.BytesIn, f.BytesOut = f.MessagesIn+o.MessagesIn, f.MessagesOut+o.MessagesOut, f.BytesIn+o.BytesIn, f.BytesOut+o.BytesOut
	f.DispatchLag, f.CPU, f.Memory = max(f.DispatchLag, o.DispatchLag), rounded(f.CPU+o.CPU), f.Memory+o.Memory
	for cause, count := range o.Dropped {
		f.Dropped[cause] += count
	}
	for cause, count := range o.Closed {
		f.Closed[cause] += count
	}
}

func noFigures() figures {
	return figures{Dropped: map[control.Cause]int64{}, Closed: map[control.Cause]int64{}}
}

// rounded keeps six decimals, which is a microsecond.
func rounded(value float64) float64 { return math.Round(value*1e6) / 1e6 }

func (a *api) ownFigures(context.Context, none) (nodeFigures, error) {
	own := nodeFigures{Node: a.Broker.NodeName(), Version: a.Version, Started: a.Monitor.Started.UTC(), Figures: noFigures()}
	if err := a.Broker.Ready(); err != nil {
		own.Problem = err.Error()
	}
	s := a.Monitor.Share()
	cpu, memory := observe.ProcessUsage()
	own.Figures.add(figures{
		Connections: s.Connections, Sessions: s.Sessions, Subscriptions: s.Subscriptions, Retained: s.Retained,
		BacklogBytes: s.BacklogBytes, BacklogBudget: s.BacklogBudget, DispatchLag: rounded(s.DispatchLag.Seconds()),
		MessagesIn: s.MessagesIn, MessagesOut: s.MessagesOut, BytesIn: s.BytesIn, BytesOut: s.BytesOut,
		Dropped: s.Dropped, Closed: s.Closed, CPU: cpu, Memory: memory,
	})
	return own, nil
}

func (a *api) addStats() {
	ask := everyNode(a, "stats", a.ownFigures)
	answer(a, route{At: "GET /stats", Command: "stats", Summary: "Show the current figures, in all and node by node"},
		func(ctx context.Context, _ *none) (stats, error) {
			found, err := ask(ctx, none{})
			all := stats{Time: time.Now().UTC(), Total: noFigures(), Nodes: found.values(), Partial: found.Partial}
			for _, node := range all.Nodes {
				all.Total.add(node.Figures)
			}
			return all, err
		})
}
