package api

import (
	"context"
	"errors"
	"math"
	"strings"
	"time"

	"github.com/weirmq/weir/internal/control"
)

// futureSlack allows for a caller's clock in a rewind to "now".
const futureSlack = time.Minute

// ByClient is embedded in the input of each route about one session.
type ByClient struct {
	ClientID string `path:"client_id" maxLength:"65535"`
}

// SessionSummary is a session in a list.
type SessionSummary struct {
	ClientID   string    `json:"client_id"`
	Connected  bool      `json:"connected"`
	Type       string    `json:"type" enum:"device,application"`
	Persistent bool      `json:"persistent" doc:"Whether it outlasts its connection."`
	Since      time.Time `json:"since,omitzero" doc:"When it connected, or went offline."`
	Node       string    `json:"node,omitempty" doc:"The node that it is connected to."`
	Username   string    `json:"username,omitempty"`
	Identity   string    `json:"identity,omitempty" doc:"Who its authenticator says that it is."`
	Listener   string    `json:"listener,omitempty"`
	Address    string    `json:"address,omitempty" doc:"The IP address and port of its connection, or of its last."`
	Protocol   string    `json:"protocol,omitempty" enum:"3.1,3.1.1,5.0"`
}

var protocols = map[byte]string{3: "3.1", 4: "3.1.1", 5: "5.0"}

// summaryOf believes a record that says it is connected only if its node may be
// among the missing. Otherwise the record has yet to catch up.
func summaryOf(s control.Session, lacks Partial) SessionSummary {
	summary := SessionSummary{
		ClientID: s.ClientID, Connected: s.Node != "" || s.Connected && lacks.Missing != nil, Type: s.Type, Persistent: s.Persistent,
		Since: s.Since.UTC(), Node: s.Node, Username: s.Username, Identity: s.Identity, Listener: s.Listener, Protocol: protocols[s.Protocol],
	}
	if s.Remote.IsValid() {
		summary.Address = s.Remote.String()
	}
	return summary
}

type sessionQuery struct {
	Prefix   string `query:"prefix" maxLength:"65535" doc:"The start of the client ID. The quickest filter."`
	Contains string `query:"contains" maxLength:"1000" doc:"A part of the client ID."`
	Username string `query:"username" maxLength:"65535" doc:"The whole user name."`
	State    string `query:"state" enum:"connected,offline" doc:"Whether it has a connection."`
	Type     string `query:"type" enum:"device,application" doc:"The type of client."`
	Node     string `query:"node" maxLength:"1000" doc:"The node that it is connected to."`
	Listener string `query:"listener" maxLength:"1000" doc:"The listener of its connection, or of its last."`
	Address  string `query:"address" maxLength:"100" doc:"The IP address of its connection or of its last, or a network such as 10.0.0.0/8."`
	Paging
}

func (q *sessionQuery) search() (s search[control.SessionFilter], err error) {
	s.Paging, s.node, s.live, s.stored = q.Paging, q.Node, q.State != "offline", q.State != "connected" && q.Node == ""
	s.filter = control.SessionFilter{Prefix: q.Prefix, Contains: q.Contains, Username: q.Username, Type: q.Type, Listener: q.Listener, Offline: !s.live}
	if q.Address != "" {
		s.filter.Network, err = control.ParseNetwork(q.Address)
	}
	return s, blame("query.address", err)
}

func (a *api) addSessions() {
	list := fromSources(a, "sessions.list", control.Broker.ListSessions, func(s *control.Session, node string) { s.Node = node })
	answer(a, route{
		At: "GET /sessions", Command: "sessions list", Summary: "List connected and offline sessions, by client ID",
		Columns: "client_id connected type persistent username address node since",
	},
		func(ctx context.Context, in *sessionQuery) (page[SessionSummary], error) {
			s, err := in.search()
			if err != nil {
				return page[SessionSummary]{}, err
			}
			found, err := list(ctx, s)
			return converted(found, func(s control.Session) SessionSummary { return summaryOf(s, found.Partial) }), err
		})
	a.addSessionDetails()

	change := a.sessionChanger()
	act(a, route{At: "POST /sessions/{client_id}/disconnect", Command: "sessions disconnect", Summary: "Close a client's connection; its will is published"},
		func(ctx context.Context, in *ByClient) error {
			return change(ctx, control.SessionChange{ClientID: in.ClientID, Action: control.DisconnectSession})
		})
	act(a, route{At: "DELETE /sessions/{client_id}", Command: "sessions delete", Summary: "End a session, with its connection, subscriptions and backlog"},
		func(ctx context.Context, in *ByClient) error {
			return change(ctx, control.SessionChange{ClientID: in.ClientID, Action: control.DeleteSession})
		})
	act(a, route{At: "POST /sessions/{client_id}/rewind", Command: "sessions rewind", Summary: "Send an APPLICATION its messages since a time again"},
		func(ctx context.Context, in *struct {
			ByClient
			Body sessionRewind
		},
		) error {
			to, err := pastTime(in.Body.To)
			if err != nil {
				return badField("body.to", err.Error())
			}
			callerOf(ctx).detail = to.UTC().Format(time.RFC3339Nano)
			return change(ctx, control.SessionChange{ClientID: in.ClientID, Action: control.RewindSession, To: to})
		})
	a.addSubscriptionChanges(change)
}

type sessionRewind struct {
	To string `json:"to" maxLength:"100" doc:"A time such as 2030-01-31T12:00:00Z, or how long ago, such as 10m."`
}

func pastTime(text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	moment, err := time.Parse(time.RFC3339, text)
	if ago, notOne := parseSpan("", strings.TrimPrefix(text, "-"), 0, math.MaxInt64); notOne == nil {
		moment, err = time.Now().Add(-ago), nil
	}
	switch {
	case err != nil:
		return moment, errors.New("write a time such as 2030-01-31T12:00:00Z, or how long ago, such as 10m or 2d")
	case time.Until(moment) > futureSlack:
		return moment, errors.New("it is in the future")
	}
	return moment, nil
}

func converted[B, T any](p page[B], convert func(B) T) page[T] {
	result := pageOf(p.Items, p.Next, convert)
	result.Partial = p.Partial
	return result
}
