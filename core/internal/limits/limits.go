// Package limits holds the bounds that a broker enforces, with their defaults.
package limits

import "time"

// Limits are core.Limits, which documents the fields and is converted to this.
type Limits struct {
	PacketSize, TopicLevels, Subscriptions              int
	ConnectTimeout                                      time.Duration
	Connections, ReceiveMaximum, Inflight, TopicAliases int
	KeepAlive, SessionExpiry                            time.Duration
	Sessions, Applications                              int

	QueueMessages           int
	QueueBytes, QueueBudget int64

	MailboxMessages       int
	MailboxBytes          int64
	MailboxAge, StreamAge time.Duration
	BacklogBudget         int64
}
