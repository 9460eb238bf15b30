package control

import (
	"net/netip"
	"time"
)

// Event is something that happened to a client or to its messages.
type Event struct {
	Kind EventKind
	Time time.Time
	// ClientID is the client, the filter of a shared group, or "$integration/" and a
	// sink's name. It is empty for a connection that sent no valid CONNECT.
	ClientID string
	Username string
	// Identity and ProtocolVersion are empty until they are known.
	Identity        string
	ProtocolVersion byte
	Listener        string
	Remote          netip.AddrPort
	// Topic is the filter that was subscribed or unsubscribed, or the topic of the
	// dropped messages, if they are known to share one.
	Topic string
	Cause Cause
	// Detail explains Cause to a person. It may quote a client's text.
	Detail string
	// Count is the number of messages dropped.
	Count int
	// Reauthentication says that a client is Disconnected because its new
	// credentials were not accepted.
	Reauthentication bool
}

// EventKind says what an Event reports.
type EventKind string

// The kinds of Event.
const (
	Connected    EventKind = "connected"
	Refused      EventKind = "refused"
	Disconnected EventKind = "disconnected"
	Subscribed   EventKind = "subscribed"
	Unsubscribed EventKind = "unsubscribed"
	// Denied is a subscription that the client may not have.
	Denied       EventKind = "denied"
	SessionEnded EventKind = "session_ended"
	Dropped      EventKind = "dropped"
)

// Cause says why a connection or session ended or a message was dropped. The
// set is fixed, so a Cause can label a metric.
type Cause string

// Why a connection was refused or ended.
const (
	ClientDisconnect    Cause = "client_disconnect"
	ConnectionLost      Cause = "connection_lost"
	KeepAliveTimeout    Cause = "keep_alive_timeout"
	ConnectTimeout      Cause = "connect_timeout"
	TakenOver           Cause = "taken_over"
	MalformedPacket     Cause = "malformed_packet"
	ProtocolError       Cause = "protocol_error"
	CredentialsExpired  Cause = "credentials_expired"
	TooManyConnections  Cause = "too_many_connections"
	TooManyApplications Cause = "too_many_applications"
	TooManySessions     Cause = "too_many_sessions"
	Blocked             Cause = "blocked"
	Draining            Cause = "draining"
	StorageFailed       Cause = "storage_failed"
	ShuttingDown        Cause = "shutting_down"
)

// Why a message was dropped or a session ended.
const (
	Expired       Cause = "expired"
	BacklogFull   Cause = "backlog_full"
	BacklogAge    Cause = "backlog_age"
	BacklogBudget Cause = "backlog_budget"
	// Offline is a QoS 0 message for a session with no connection.
	Offline Cause = "offline"
	// SubscriptionEnded is the backlog of a session or group that ended.
	SubscriptionEnded Cause = "subscription_ended"
	CleanStart        Cause = "clean_start"
	InvalidPayload    Cause = "invalid_payload"
	// DeadLettersFull is what a sink rejected while its dead letters had no room.
	DeadLettersFull Cause = "dead_letters_full"
	// TooManyRefusals is an event about a refusal, of more than sinks are told of.
	TooManyRefusals Cause = "too_many_refusals"
)

// Causes of either.
const (
	NotAuthorized   Cause = "not_authorized"
	AuthUnavailable Cause = "auth_unavailable"
	PacketTooLarge  Cause = "packet_too_large"
	TopicTooDeep    Cause = "topic_too_deep"
	RateLimited     Cause = "rate_limited"
	QueueFull       Cause = "queue_full"
	// AdministrativeAction is an operator's disconnect or unsubscribe, and Deleted
	// an operator's deletion of the session.
	AdministrativeAction Cause = "administrative_action"
	Deleted              Cause = "deleted"
	// Rejected is an interceptor's decision, and InterceptFailed its failure.
	Rejected        Cause = "rejected"
	InterceptFailed Cause = "intercept_failed"
)
