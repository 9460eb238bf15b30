package limits

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/storage"
)

const week = 7 * 24 * time.Hour

// WithDefaults returns l with each zero field that has a fixed default set.
func WithDefaults(l Limits) Limits {
	l.PacketSize = cmp.Or(l.PacketSize, 16<<20)
	l.TopicLevels = cmp.Or(l.TopicLevels, 128)
	l.Subscriptions = cmp.Or(l.Subscriptions, 10_000)
	l.ConnectTimeout = cmp.Or(l.ConnectTimeout, 10*time.Second)
	l.Connections = cmp.Or(l.Connections, 1_000_000)
	l.ReceiveMaximum = cmp.Or(l.ReceiveMaximum, 1024)
	l.Inflight = cmp.Or(l.Inflight, 1024)
	l.TopicAliases = cmp.Or(l.TopicAliases, 64)
	l.Applications = cmp.Or(l.Applications, 1000)
	l.QueueMessages = cmp.Or(l.QueueMessages, 100_000)
	l.QueueBytes = cmp.Or(l.QueueBytes, 64<<20)
	l.QueueBudget = cmp.Or(l.QueueBudget, 1<<30)
	l.MailboxMessages = cmp.Or(l.MailboxMessages, 100_000)
	l.MailboxBytes = cmp.Or(l.MailboxBytes, 256<<20)
	l.MailboxAge = cmp.Or(l.MailboxAge, week)
	l.StreamAge = cmp.Or(l.StreamAge, week)
	return l
}

// BacklogAge returns how long a message may wait in a stream or in a mailbox.
func BacklogAge(l *Limits, kind storage.Kind) time.Duration {
	if kind == storage.Stream {
		return l.StreamAge
	}
	return l.MailboxAge
}

// Check calls report with the configuration key of each field that is set and
// out of its range.
func Check(l Limits, report func(key string, err error)) {
	const unbounded = math.MaxInt64
	number := func(key string, value, least, most int64) { checkRange(report, key, value, least, most) }
	duration := func(key string, value, least, most time.Duration) { checkRange(report, key, value, least, most) }

	number("packet_size", int64(l.PacketSize), 16, codec.MaxPacketSize)
	number("topic_levels", int64(l.TopicLevels), 1, math.MaxUint16)
	number("subscriptions", int64(l.Subscriptions), 1, unbounded)
	duration("connect_timeout", l.ConnectTimeout, time.Millisecond, time.Hour)
	number("connections", int64(l.Connections), 1, math.MaxInt32)
	number("receive_maximum", int64(l.ReceiveMaximum), 1, math.MaxUint16)
	// Half of the packet IDs stay free, so that finding one is quick.
	number("inflight", int64(l.Inflight), 1, 1<<15)
	number("topic_aliases", int64(l.TopicAliases), 1, math.MaxUint16)
	duration("keep_alive", l.KeepAlive, time.Second, math.MaxUint16*time.Second)
	duration("session_expiry", l.SessionExpiry, time.Second, (math.MaxUint32-1)*time.Second)
	number("sessions", int64(l.Sessions), 1, unbounded)
	number("applications", int64(l.Applications), 1, unbounded)
	number("queue_messages", int64(l.QueueMessages), 1, unbounded)
	number("queue_bytes", l.QueueBytes, 1, unbounded)
	number("queue_budget", l.QueueBudget, 1, unbounded)
	number("mailbox_messages", int64(l.MailboxMessages), 1, unbounded)
	number("mailbox_bytes", l.MailboxBytes, 1, unbounded)
	duration("mailbox_age", l.MailboxAge, time.Second, unbounded)
	duration("stream_age", l.StreamAge, time.Second, unbounded)
	number("backlog_budget", l.BacklogBudget, 1, unbounded)
}

func checkRange[T int64 | time.Duration](report func(string, error), key string, value, least, most T) {
	switch {
	case value == 0:
	case value < least:
		report(key, fmt.Errorf("%v is too small: use at least %v", value, least))
	case value > most:
		report(key, fmt.Errorf("%v is too large: use at most %v", value, most))
	}
}
