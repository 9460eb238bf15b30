package api

import (
	"context"
	"encoding/json"
	"time"
	"unicode/utf8"

	"github.com/weirmq/weir/internal/control"
)

type sessionDetail struct {
	SessionSummary
	ServerName        string             `json:"server_name,omitempty" doc:"The name that it asked for in its TLS handshake."`
	ExpirySeconds     *float64           `json:"expiry_seconds,omitempty" doc:"How long it outlasts a connection. Absent if it never expires."`
	Expires           time.Time          `json:"expires,omitzero" doc:"When it ends, unless its client comes back."`
	InFlight          int                `json:"in_flight" doc:"The messages sent to it and not yet acknowledged."`
	Backlog           *backlog           `json:"backlog,omitempty" doc:"What is stored for it. Absent if it is not persistent, or storage does not answer."`
	RewoundTo         time.Time          `json:"rewound_to,omitzero" doc:"The time that its last rewind went back to."`
	Connection        *sessionConnection `json:"connection,omitempty" doc:"Absent while it is offline."`
	Grant             sessionGrant       `json:"grant" doc:"What its authenticator has said of it."`
	Certificate       *clientCertificate `json:"certificate,omitempty"`
	Will              *sessionWill       `json:"will,omitempty" doc:"Its will as it would be published."`
	SubscriptionCount int                `json:"subscription_count"`
	Subscriptions     []subscription     `json:"subscriptions" nullable:"false" doc:"The first 100."`
	Partial
}

type backlog struct {
	Messages       int64 `json:"messages" doc:"Those that wait, apart from those in flight. For a long stream, an estimate."`
	Bytes          int64 `json:"bytes"`
	DeliveredBytes int64 `json:"delivered_bytes" doc:"What a stream still has of its delivered messages."`
}

type sessionConnection struct {
	KeepAliveSeconds float64 `json:"keep_alive_seconds" doc:"0 if it has none."`
	Queued           int64   `json:"queued" doc:"The messages that wait in memory, and are in no backlog."`
	QueuedBytes      int64   `json:"queued_bytes"`
	Rewinding        bool    `json:"rewinding" doc:"Whether it is being sent delivered messages again."`
	MessagesIn       int64   `json:"messages_in" doc:"PUBLISH packets from it, since it connected."`
	MessagesOut      int64   `json:"messages_out" doc:"PUBLISH packets to it."`
	BytesIn          int64   `json:"bytes_in" doc:"The size of messages_in."`
	BytesOut         int64   `json:"bytes_out" doc:"The size of messages_out."`
	Dropped          int64   `json:"dropped" doc:"Its messages that were refused, and those for it that were dropped, except by a backlog's limit."`
}

type sessionGrant struct {
	Attributes           map[string]string `json:"attributes,omitempty"`
	Claims               json.RawMessage   `json:"claims,omitempty"`
	Publish              *topicRules       `json:"publish,omitempty" doc:"Absent if the grant does not restrict it."`
	Subscribe            *topicRules       `json:"subscribe,omitempty" doc:"Absent if the grant does not restrict it."`
	MessagesPerSecond    uint64            `json:"messages_per_second,omitempty"`
	BytesPerSecond       uint64            `json:"bytes_per_second,omitempty"`
	MessagesOutPerSecond uint64            `json:"messages_out_per_second,omitempty"`
	BytesOutPerSecond    uint64            `json:"bytes_out_per_second,omitempty"`
	Expires              time.Time         `json:"expires,omitzero" doc:"When its credentials end."`
}

type topicRules struct {
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
}

type clientCertificate struct {
	CommonName  string   `json:"common_name"`
	Fingerprint string   `json:"fingerprint" doc:"Its SHA-256, in hex."`
	Names       []string `json:"names,omitempty" doc:"Its subject's alternative names."`
	Issuers     []string `json:"issuers,omitempty" doc:"The common names up its chain."`
}

// Excerpt is a message whose payload may be cut short.
type Excerpt struct {
	Topic  string `json:"topic"`
	QoS    byte   `json:"qos"`
	Retain bool   `json:"retain"`
	Payload
	Size      int  `json:"size" doc:"The bytes of the whole payload."`
	Truncated bool `json:"truncated,omitempty" doc:"Whether the payload is cut short."`
}

type sessionWill struct {
	Excerpt
	DelaySeconds float64   `json:"delay_seconds" doc:"How long after the connection's end it is published."`
	Due          time.Time `json:"due,omitzero" doc:"When it is published, unless the client comes back."`
}

type waitingMessage struct {
	Excerpt
	Time      time.Time `json:"time" doc:"When it was published."`
	Expires   time.Time `json:"expires,omitzero"`
	Publisher string    `json:"publisher,omitempty" doc:"The client ID, if a client published it."`
	InFlight  bool      `json:"in_flight" doc:"Whether it has been sent, and awaits an acknowledgement."`
}

func excerptOf(e control.Excerpt) Excerpt {
	data, truncated := e.Payload, len(e.Payload) < e.Size
	// Text stays text although the cut has split its last character.
	for cut := 0; truncated && cut < min(utf8.UTFMax, len(e.Payload)); cut++ {
		if whole := e.Payload[:len(e.Payload)-cut]; utf8.Valid(whole) {
			data = whole
			break
		}
	}
	return Excerpt{Topic: e.Topic, QoS: e.QoS, Retain: e.Retain, Payload: payloadOf(data), Size: e.Size, Truncated: truncated}
}

func detailOf(d *control.SessionDetail, lacks Partial) sessionDetail {
	g := d.Grant
	detail := sessionDetail{
		SessionSummary: summaryOf(d.Session, lacks), ServerName: d.ServerName, InFlight: d.InFlight, Backlog: (*backlog)(d.Backlog),
		RewoundTo: d.RewoundTo.UTC(), Certificate: (*clientCertificate)(d.Certificate), SubscriptionCount: d.SubscriptionCount, Partial: lacks,
		Grant: sessionGrant{
			Attributes: g.Attributes, Claims: json.RawMessage(g.Claims), Publish: (*topicRules)(g.Publish), Subscribe: (*topicRules)(g.Subscribe),
			MessagesPerSecond: g.MessagesPerSecond, BytesPerSecond: g.BytesPerSecond, Expires: g.Expires.UTC(),
			MessagesOutPerSecond: g.MessagesOutPerSecond, BytesOutPerSecond: g.BytesOutPerSecond,
		},
		Subscriptions: pageOf(d.Subscriptions, "", func(s control.Subscription) subscription {
			s.Node = d.Node
			return subscriptionOf(s)
		}).Items,
	}
	if !d.Forever {
		detail.ExpirySeconds = new(d.Lifetime.Seconds())
	}
	if !d.Forever && !d.Connected {
		detail.Expires = d.Since.Add(d.Lifetime).UTC()
	}
	if c := d.Connection; c != nil {
		detail.Connection = &sessionConnection{
			KeepAliveSeconds: c.KeepAlive.Seconds(), Queued: c.Queued, QueuedBytes: c.QueuedBytes, Rewinding: c.Rewinding,
			MessagesIn: c.MessagesIn, MessagesOut: c.MessagesOut, BytesIn: c.BytesIn, BytesOut: c.BytesOut, Dropped: c.Dropped,
		}
	}
	if w := d.Will; w != nil {
		detail.Will = &sessionWill{Excerpt: excerptOf(w.Excerpt), DelaySeconds: w.Delay.Seconds(), Due: w.Due.UTC()}
	}
	return detail
}

func (a *api) addSessionDetails() {
	describe := fromHolder(a, "sessions.get", control.Broker.DescribeSession)
	answer(a, route{At: "GET /sessions/{client_id}", Command: "sessions get", Summary: "Show a session's connection, subscriptions, backlog and counters"},
		func(ctx context.Context, in *ByClient) (sessionDetail, error) {
			found, lacks, err := describe(ctx, in.ClientID, in.ClientID)
			if err != nil {
				return sessionDetail{}, err
			}
			found.Value.Node = found.Node
			return detailOf(found.Value, lacks), nil
		})

	peek := fromHolder(a, "sessions.peek", control.Broker.PeekBacklog)
	answer(a, route{
		At: "GET /sessions/{client_id}/backlog", Command: "sessions peek", Summary: "List the messages that wait for a client, without taking them",
		Columns: "time topic qos in_flight publisher size payload",
	},
		func(ctx context.Context, in *struct {
			ByClient
			PayloadBytes int `query:"payload_bytes" minimum:"1" maximum:"1048576" default:"4096" doc:"How much of each payload to show."`
			Paging
		},
		) (page[waitingMessage], error) {
			found, lacks, err := peek(ctx, in.ClientID, control.Peek{ClientID: in.ClientID, Cursor: in.Cursor, Limit: in.Limit, PayloadBytes: in.PayloadBytes})
			if err != nil {
				return page[waitingMessage]{}, blame("query.cursor", err)
			}
			return converted(page[control.Waiting]{found.Value.Messages, found.Value.Next, lacks}, func(w control.Waiting) waitingMessage {
				return waitingMessage{Excerpt: excerptOf(w.Excerpt), Time: w.Time.UTC(), Expires: w.Expires.UTC(), Publisher: w.Publisher, InFlight: w.InFlight}
			}), nil
		})
}
