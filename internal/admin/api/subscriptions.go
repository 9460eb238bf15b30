package api

import (
	"context"
	"maps"
	"strings"

	"github.com/weirmq/weir/internal/control"
)

type subscription struct {
	ClientID          string `json:"client_id"`
	Filter            string `json:"filter"`
	QoS               byte   `json:"qos"`
	NoLocal           bool   `json:"no_local,omitempty"`
	RetainAsPublished bool   `json:"retain_as_published,omitempty"`
	Identifier        uint32 `json:"identifier,omitempty" doc:"Its Subscription Identifier."`
	Narrowed          bool   `json:"narrowed,omitempty" doc:"Whether the client's permissions keep some matching topics from it."`
	Node              string `json:"node,omitempty" doc:"The node that the client is connected to. Absent while it is offline."`
}

func subscriptionOf(s control.Subscription) subscription { return subscription(s) }

type newSubscription struct {
	Filter            string `json:"filter" minLength:"1" maxLength:"65535" doc:"A topic filter, or $share/GROUP/FILTER."`
	QoS               *byte  `json:"qos,omitempty" maximum:"2" doc:"The highest QoS to deliver at; 1 by default."`
	NoLocal           bool   `json:"no_local,omitempty" doc:"Leave out the client's own messages."`
	RetainAsPublished bool   `json:"retain_as_published,omitempty" doc:"Pass each message's retain flag on."`
	SkipRetained      bool   `json:"skip_retained,omitempty" doc:"Do not send the retained messages that match."`
}

type sharedGroup struct {
	Name        string        `json:"name" doc:"The whole filter, with $share."`
	Strategy    string        `json:"strategy" enum:"round_robin,by_publisher"`
	MemberCount int           `json:"member_count"`
	Connected   int           `json:"connected" doc:"How many members are."`
	InFlight    int           `json:"in_flight" doc:"The messages that members have and have not acknowledged."`
	Waiting     *int64        `json:"waiting,omitempty" doc:"The messages in its backlog. Absent if storage does not answer."`
	Bytes       *int64        `json:"waiting_bytes,omitempty"`
	Members     []groupMember `json:"members" nullable:"false" doc:"The first 100, by client ID."`
}

type groupMember struct {
	ClientID  string `json:"client_id"`
	Connected bool   `json:"connected"`
	InFlight  int    `json:"in_flight"`
}

func groupOf(g control.Group, seats control.Seats) sharedGroup {
	group := sharedGroup{Name: g.Name, Strategy: g.Strategy, MemberCount: g.MemberCount, Connected: seats.Connected, InFlight: seats.InFlight}
	if g.Backlog != nil {
		group.Waiting, group.Bytes = &g.Backlog.Messages, &g.Backlog.Bytes
	}
	for _, clientID := range g.Members {
		inFlight, connected := seats.Members[clientID]
		group.Members = append(group.Members, groupMember{clientID, connected, inFlight})
	}
	return group
}

func (a *api) addSubscriptions() {
	list := fromSources(a, "subscriptions.list", control.Broker.ListSubscriptions, func(s *control.Subscription, node string) { s.Node = node })
	answer(a, route{
		At: "GET /subscriptions", Command: "subscriptions list", Summary: "List the subscriptions of connected and offline sessions, by client ID",
		Columns: "client_id filter qos node",
	},
		func(ctx context.Context, in *struct {
			ClientID string `query:"client_id" maxLength:"65535" doc:"The whole client ID. The quickest filter."`
			Filter   string `query:"filter" maxLength:"65535" doc:"The whole topic filter."`
			Contains string `query:"contains" maxLength:"1000" doc:"A part of the topic filter."`
			Topic    string `query:"topic" maxLength:"65535" doc:"A topic that the filter matches."`
			Paging
		},
		) (page[subscription], error) {
			if strings.ContainsAny(in.Topic, "+#") {
				return page[subscription]{}, badField("query.topic", "a topic has no wildcard; to find a filter, use filter or contains")
			}
			filter := control.SubscriptionFilter{ClientID: in.ClientID, Filter: in.Filter, Contains: in.Contains, Topic: in.Topic}
			found, err := list(ctx, search[control.SubscriptionFilter]{Paging: in.Paging, filter: filter, live: true, stored: true})
			return converted(found, subscriptionOf), err
		})
	a.addGroups()
}

func (a *api) addSubscriptionChanges(change func(context.Context, control.SessionChange) error) {
	act(a, route{At: "POST /sessions/{client_id}/subscriptions", Command: "subscriptions add", Summary: "Subscribe a connected or offline session"},
		func(ctx context.Context, in *struct {
			ByClient
			Body newSubscription
		},
		) error {
			b := in.Body
			if b.NoLocal && strings.HasPrefix(b.Filter, "$share/") { // MQTT-3.8.3-4
				return badField("body.no_local", "a shared subscription cannot have it")
			}
			if b.QoS == nil {
				b.QoS = new(byte(1))
			}
			callerOf(ctx).detail = b.Filter
			err := change(ctx, control.SessionChange{
				ClientID: in.ClientID, Action: control.AddSubscription,
				Filter: b.Filter, QoS: *b.QoS, NoLocal: b.NoLocal, RetainAsPublished: b.RetainAsPublished, SkipRetained: b.SkipRetained,
			})
			return blame("body.filter", err)
		})
	act(a, route{At: "DELETE /sessions/{client_id}/subscriptions/{filter}", Command: "subscriptions remove", Summary: "Unsubscribe a connected or offline session"},
		func(ctx context.Context, in *struct {
			ByClient
			Filter string `path:"filter" maxLength:"65535"`
		},
		) error {
			return change(ctx, control.SessionChange{ClientID: in.ClientID, Action: control.RemoveSubscription, Filter: in.Filter})
		})
}

func (a *api) addGroups() {
	askSeats := everyNode(a, "groups.seats", func(ctx context.Context, names []string) (map[string]control.Seats, error) {
		return a.Broker.GroupSeats(ctx, names)
	})
	answer(a, route{
		At: "GET /groups", Command: "groups list", Summary: "List the shared groups, with their members and backlogs",
		Columns: "name strategy member_count connected in_flight waiting",
	},
		func(ctx context.Context, in *struct {
			Contains string `query:"contains" maxLength:"1000" doc:"A part of the group's whole filter."`
			Paging
		},
		) (page[sharedGroup], error) {
			span, err := spanOf(in.Paging)
			if err != nil {
				return page[sharedGroup]{}, err
			}
			found, err := a.Broker.ListGroups(ctx, span, in.Contains)
			if err != nil {
				return page[sharedGroup]{}, err
			}
			shares, err := askSeats(ctx, pageOf(found.Items, "", control.Group.Key).Items)
			seats := map[string]control.Seats{}
			for _, share := range shares.values() {
				maps.Copy(seats, share)
			}
			return lacking(pageOf(found.Items, cursorOf(found.Through), func(g control.Group) sharedGroup { return groupOf(g, seats[g.Name]) }), shares), err
		})
}
