// Package limits holds the bounds that a broker enforces, with their defaults.
package limits

import "time"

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
	// 64 KiB.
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
