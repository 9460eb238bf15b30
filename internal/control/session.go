package control

import (
	"context"
	"net/netip"
	"time"
)

// Sessions are clients' sessions, their subscriptions and the shared groups. These
// types cross between nodes as JSON, so their fields are never renamed.
type Sessions interface {
	// ListSessions is in the order of client IDs.
	ListSessions(ctx context.Context, from Source, span Span, filter SessionFilter) (Stretch[Session], error)
	// ListSubscriptions is in the order of client IDs, and then of filters.
	ListSubscriptions(ctx context.Context, from Source, span Span, filter SubscriptionFilter) (Stretch[Subscription], error)
	// DescribeSession and PeekBacklog return nil if the Source lacks the session.
	DescribeSession(ctx context.Context, from Source, clientID string) (*SessionDetail, error)
	PeekBacklog(ctx context.Context, from Source, peek Peek) (*BacklogPage, error)
	// ChangeSession returns once the change is durable. It fails with Elsewhere if
	// another node has the client.
	ChangeSession(ctx context.Context, change SessionChange) error

	// ListGroups is the same on every node, in the order of the groups' names.
	ListGroups(ctx context.Context, span Span, contains string) (Stretch[Group], error)
	// GroupSeats has those of the named groups that this node runs.
	GroupSeats(ctx context.Context, names []string) (map[string]Seats, error)
}

// Source is where sessions are looked for.
type Source int

// The Sources. A connected, persistent session is in both.
const (
	// Live are the sessions that are connected to this node.
	Live Source = iota
	// Stored are the persistent sessions of the whole cluster, as last recorded.
	Stored
)

// The types of client.
const (
	Device      = "device"
	Application = "application"
)

// Session is a session with its connection, or its last one.
type Session struct {
	ClientID, Username, Identity string
	Type                         string
	Persistent, Connected        bool
	// Node is known only to Live.
	Node, Listener string
	Remote         netip.AddrPort
	Protocol       byte
	// Since is when it connected or went offline. It is zero if that is not known.
	Since time.Time
}

// Key implements Keyed.
func (s Session) Key() string { return s.ClientID }

// SessionFilter picks the sessions that pass every field that is set.
type SessionFilter struct {
	// Prefix and Contains are parts of the client ID.
	Prefix, Contains         string
	Username, Type, Listener string
	Network                  netip.Prefix
	Offline                  bool
}

// SessionDetail is all that is known of one session.
type SessionDetail struct {
	Session
	ServerName string
	// Lifetime is how long it outlasts a connection, unless that is Forever.
	Lifetime    time.Duration
	Forever     bool
	Grant       Grant
	Certificate *Certificate
	Will        *Will
	// Subscriptions has only the first, if there are very many.
	Subscriptions     []Subscription
	SubscriptionCount int
	InFlight          int
	// RewoundTo is the time of the last rewind, if there was one.
	RewoundTo time.Time
	// Connection is nil while it is offline, and Backlog if it has none or if
	// storage does not answer.
	Connection *Connection
	Backlog    *Backlog
}

// Connection is the state of a connected client.
type Connection struct {
	KeepAlive time.Duration
	// Queued messages wait in memory.
	Queued, QueuedBytes int64
	// Rewinding says that it is being sent delivered messages again.
	Rewinding bool
	Traffic
}

// Traffic counts one connection's PUBLISH packets.
type Traffic struct {
	MessagesIn, MessagesOut, BytesIn, BytesOut int64
	// Dropped leaves out what a backlog's limit drops, which no connection sees.
	Dropped int64
}

// Grant is what an authenticator has said of a client.
type Grant struct {
	Attributes map[string]string
	// Claims is a JSON object, or empty.
	Claims string
	// These are nil if they restrict nothing.
	Publish, Subscribe *TopicRules
	// These bound what it publishes and what it is sent, unless they are 0.
	MessagesPerSecond, BytesPerSecond       uint64
	MessagesOutPerSecond, BytesOutPerSecond uint64
	Expires                                 time.Time
}

// TopicRules permit what Allow matches and Deny does not.
type TopicRules struct{ Allow, Deny []string }

// Certificate is a client's, which its TLS handshake has verified.
type Certificate struct {
	CommonName, Fingerprint string
	Names                   []string
	// Issuers are the common names up its chain.
	Issuers []string
}

// Will is a will as it will be published, after any interceptor.
type Will struct {
	Excerpt
	Delay time.Duration
	// Due is set once its connection has ended.
	Due time.Time
}

// SessionAction is a kind of SessionChange.
type SessionAction string

// The SessionActions.
const (
	DisconnectSession  SessionAction = "disconnect"
	DeleteSession      SessionAction = "delete"
	RewindSession      SessionAction = "rewind"
	AddSubscription    SessionAction = "subscribe"
	RemoveSubscription SessionAction = "unsubscribe"
)

// SessionChange is something that an operator does to a session.
type SessionChange struct {
	ClientID string
	Action   SessionAction
	// To is for a rewind.
	To time.Time
	// Filter is the subscription to add or remove, and the rest its options.
	Filter                                   string
	QoS                                      byte
	NoLocal, RetainAsPublished, SkipRetained bool
}

// Elsewhere is an error that names the node which has a client.
type Elsewhere string

func (e Elsewhere) Error() string { return "the client is on the node " + string(e) }
