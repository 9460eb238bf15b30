package api

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weirmq/weir/internal/control"
)

type integration struct {
	Name          string    `json:"name"`
	Sink          bool      `json:"sink"`
	Source        bool      `json:"source"`
	State         string    `json:"state" enum:"running,retrying,paused,removed"`
	Topics        []string  `json:"topics,omitempty"`
	Events        []string  `json:"events,omitempty"`
	Lag           int64     `json:"lag" doc:"The messages and events that wait."`
	LagSeconds    float64   `json:"lag_seconds" doc:"The age of the oldest that waits."`
	DeadLetters   int64     `json:"dead_letters"`
	Delivered     int64     `json:"delivered"`
	Retried       int64     `json:"retried"`
	Rejected      int64     `json:"rejected"`
	Dropped       int64     `json:"dropped"`
	SourceRunning bool      `json:"source_running"`
	Restarts      int64     `json:"source_restarts"`
	LastError     string    `json:"last_error,omitempty"`
	LastErrorTime time.Time `json:"last_error_time,omitzero"`
	ReclaimTime   time.Time `json:"reclaim_time,omitzero" doc:"When the backlog of a removed sink is deleted."`
	Partial
}

func integrationOf(i control.Integration) integration {
	return integration{
		Name: i.Name, Sink: i.Sink, Source: i.Source, State: string(i.State), Topics: i.Topics, Events: i.Events,
		Lag: i.Lag, LagSeconds: float64(i.LagAge.Milliseconds()) / 1000, DeadLetters: i.DeadLetters,
		Delivered: i.Delivered, Retried: i.Retried, Rejected: i.Rejected, Dropped: i.Dropped, SourceRunning: i.Running, Restarts: i.Restarts,
		LastError: i.LastError, LastErrorTime: i.LastErrorTime.UTC(), ReclaimTime: i.ReclaimTime.UTC(),
	}
}

type deadLetter struct {
	ID       string    `json:"id"`
	Rejected time.Time `json:"rejected"`
	Reason   string    `json:"reason"`
	Retrying bool      `json:"retrying" doc:"Whether it waits for another attempt."`
	Time     time.Time `json:"time" doc:"When it was published, or happened."`
	ClientID string    `json:"client_id,omitempty"`
	Username string    `json:"username,omitempty"`
	Event    string    `json:"event,omitempty" doc:"The kind of a client event. Absent for a message."`
	Topic    string    `json:"topic,omitempty"`
	Payload
	QoS    byte `json:"qos"`
	Retain bool `json:"retain"`
}

func deadLetterOf(d control.DeadLetter) deadLetter {
	return deadLetter{
		ID: d.ID, Rejected: d.Rejected.UTC(), Reason: d.Reason, Retrying: d.Retrying, Time: d.Time.UTC(), ClientID: d.ClientID, Username: d.Username,
		Event: d.Event, Topic: d.Topic, Payload: payloadOf(d.Payload), QoS: d.QoS, Retain: d.Retain,
	}
}

type deadLetterSelection struct {
	All bool     `json:"all,omitempty" doc:"Every dead letter."`
	IDs []string `json:"ids,omitempty" maxItems:"1000" doc:"Those with these IDs."`
}

type counted struct {
	Count int `json:"count" doc:"How many were affected."`
}

// add joins another node's share.
func (i *integration) add(share integration) {
	if share.State == string(control.Retrying) && i.State == string(control.Running) {
		i.State = share.State
	}
	if share.LastErrorTime.After(i.LastErrorTime) {
		i.LastError, i.LastErrorTime = share.LastError, share.LastErrorTime
	}
	i.LagSeconds, i.DeadLetters = max(i.LagSeconds, share.LagSeconds), max(i.DeadLetters, share.DeadLetters)
	i.SourceRunning = i.SourceRunning || share.SourceRunning
	i.Lag += share.Lag
	i.Delivered += share.Delivered
	i.Retried += share.Retried
	i.Rejected += share.Rejected
	i.Dropped += share.Dropped
	i.Restarts += share.Restarts
}

func joinShares(shares []integration) (whole []integration) {
	slices.SortStableFunc(shares, func(a, b integration) int { return strings.Compare(a.Name, b.Name) })
	for _, share := range shares {
		if last := len(whole) - 1; last >= 0 && whole[last].Name == share.Name {
			whole[last].add(share)
		} else {
			whole = append(whole, share)
		}
	}
	return whole
}

func (a *api) addIntegrations() {
	shares := everyNode(a, "integrations", func(context.Context, none) ([]integration, error) {
		return pageOf(a.Broker.Integrations(), "", integrationOf).Items, nil
	})
	list := func(ctx context.Context, _ *none) (page[integration], error) {
		found, err := shares(ctx, none{})
		return lacking(pageOf(joinShares(slices.Concat(found.values()...)), "", same), found), err
	}
	answer(a, route{
		At: "GET /integrations", Command: "integrations list", Summary: "List the sinks and sources",
		Columns: "name state lag lag_seconds delivered dead_letters last_error",
	}, list)
	answer(a, route{At: "GET /integrations/{name}", Command: "integrations get", Summary: "Show an integration's state"},
		func(ctx context.Context, in *byName) (integration, error) {
			all, err := list(ctx, nil)
			for _, i := range all.Items {
				if i.Name == in.Name {
					i.Missing = all.Missing
					return i, err
				}
			}
			return integration{}, cmp.Or(err, fmt.Errorf("integration %q: %w", in.Name, control.ErrNotFound))
		})
	act(a, route{At: "POST /integrations/{name}/pause", Command: "integrations pause", Summary: "Pause an integration on every node; its backlog waits"},
		func(ctx context.Context, in *byName) error { return a.Broker.PauseIntegration(ctx, in.Name, true) })
	act(a, route{At: "POST /integrations/{name}/resume", Command: "integrations resume", Summary: "End an integration's pause"},
		func(ctx context.Context, in *byName) error { return a.Broker.PauseIntegration(ctx, in.Name, false) })
	act(a, route{At: "DELETE /integrations/{name}", Command: "integrations discard", Summary: "Delete now the backlog of a sink that is no longer configured"},
		func(ctx context.Context, in *byName) error { return a.Broker.DiscardIntegration(ctx, in.Name) })

	answer(a, route{
		At: "GET /integrations/{name}/dead-letters", Command: "dead-letters list", Summary: "List what a sink has rejected, oldest first",
		Columns: "id rejected topic client_id reason",
	},
		func(ctx context.Context, in *struct {
			Name string `path:"name" maxLength:"1000"`
			Paging
		},
		) (page[deadLetter], error) {
			letters, next, err := a.Broker.DeadLetters(ctx, in.Name, in.Cursor, in.Limit)
			return pageOf(letters, next, deadLetterOf), blame("query.cursor", err)
		})
	a.onDeadLetters("retry", "Have a sink try dead letters again", control.Broker.RetryDeadLetters)
	a.onDeadLetters("delete", "Remove dead letters for good", control.Broker.DeleteDeadLetters)
}

func (a *api) onDeadLetters(verb, summary string, apply func(control.Broker, context.Context, string, control.Selection) (int, error)) {
	answer(a, route{At: "POST /integrations/{name}/dead-letters/" + verb, Command: "dead-letters " + verb, Summary: summary},
		func(ctx context.Context, in *struct {
			Name string `path:"name" maxLength:"1000"`
			Body deadLetterSelection
		},
		) (counted, error) {
			if in.Body.All == (len(in.Body.IDs) > 0) {
				return counted{}, badField("body.ids", "give either ids or all")
			}
			callerOf(ctx).detail = strings.Join(in.Body.IDs, " ")
			count, err := apply(a.Broker, ctx, in.Name, control.Selection(in.Body))
			return counted{count}, err
		})
}
