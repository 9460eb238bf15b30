package core

import (
	"time"

	"github.com/weirmq/weir/core/internal/limits"
)

// Limits are a broker's bounds. A zero field means its default.
type Limits struct {
	// PacketSize is the largest packet accepted, in bytes: 16 MiB.
	PacketSize int
	// TopicLevels is the most levels in a topic name or filter: 128.
	TopicLevels int
	// Subscriptions is the most that one session may have: 10,000.
	Subscriptions int
	// ConnectTimeout is the time from accepting a socket to accepting its
	// CONNECT, authentication included: 10 s.
	ConnectTimeout time.Duration
	// Connections is the most that are open at once: 1,000,000, or what the
	// limit on open files leaves room for.
	Connections int
	// ReceiveMaximum is how many unfinished QoS 1 and 2 messages an MQTT 5
	// client may send: 1,024.
	ReceiveMaximum int
	// Inflight is the most unacknowledged messages sent to one client: 1,024.
	Inflight int
	// TopicAliases is the most aliases on a connection, each way: 64.
	TopicAliases int
	// KeepAlive replaces an MQTT 5 client's keep-alive if that is longer or 0.
	// By default there is no such cap.
	KeepAlive time.Duration
	// SessionExpiry caps how long a session outlives its connection, for 3.x
	// clients too. By default there is no cap.
	SessionExpiry time.Duration
	// Sessions is the most that there are, connected or not, on all nodes together.
	// By default there is no such cap.
	Sessions int
	// Applications is the most persistent APPLICATION sessions: 1,000.
	Applications int

	// QueueMessages and QueueBytes bound what waits in memory for one slow
	// connection: 100,000 messages and 64 MiB.
	QueueMessages int
	QueueBytes    int64
	// QueueBudget bounds all such queues together: 1 GiB. Past it, each may hold
	// 64 KiB. Packets that are still arriving may take as much again.
	QueueBudget int64

	// MailboxMessages, MailboxBytes and MailboxAge bound the stored backlog of
	// one DEVICE session: 100,000 messages, 256 MiB and 7 days.
	MailboxMessages int
	MailboxBytes    int64
	MailboxAge      time.Duration
	// StreamAge bounds the stream of one APPLICATION session: 7 days.
	StreamAge time.Duration
	// BacklogBudget bounds all stored backlogs together, in bytes. By default it
	// is half of the space that the data folder could take up at start.
	BacklogBudget int64
}

// DefaultLimits returns the values that zero Limits stand for. Those that have no
// fixed default stay zero.
func DefaultLimits() Limits { return Limits(limits.WithDefaults(limits.Limits{})) }

// Rates bound how much may happen in a second. A zero field is no bound.
type Rates struct {
	// ClientMessagesIn and ClientBytesIn bound the PUBLISH packets from one
	// connection, and ClientMessagesOut and ClientBytesOut those to it. Each that
	// an authenticator grants a client replaces the one here.
	ClientMessagesIn, ClientMessagesOut int
	ClientBytesIn, ClientBytesOut       int64
	// TotalMessages bounds what all clients of all nodes publish together.
	TotalMessages int
	// ListenerConnects bounds the new connections of each listener, and
	// AddressConnects those from one IP address, or IPv6 /64, to one node.
	ListenerConnects, AddressConnects int
	// Refuse turns away what clients send beyond a rate. By default they are slowed.
	Refuse bool
}
