package control

import (
	"context"
	"time"
)

// Integrations are the sinks and sources as operators see and steer them. An
// unknown name gives ErrNotFound, other wrong input a Refusal, and what the
// configuration rules out a Conflict.
type Integrations interface {
	// Integrations lists them by name. It does not wait for storage.
	Integrations() []Integration
	// PauseIntegration pauses one on every node, across restarts, or ends that.
	// One that its configuration pauses cannot be resumed here.
	PauseIntegration(ctx context.Context, name string, paused bool) error
	// DiscardIntegration deletes the backlog and the dead letters of a Removed sink
	// now, rather than at its ReclaimTime.
	DiscardIntegration(ctx context.Context, name string) error

	// DeadLetters returns up to limit of a sink's dead letters, oldest first. from
	// is empty, or the next of the page before; next is empty on the last page. A
	// limit of 0 is the broker's choice.
	DeadLetters(ctx context.Context, name, from string, limit int) (page []DeadLetter, next string, err error)
	// RetryDeadLetters has a sink try dead letters again, and returns how many.
	RetryDeadLetters(ctx context.Context, name string, which Selection) (int, error)
	// DeleteDeadLetters removes dead letters, and returns how many.
	DeleteDeadLetters(ctx context.Context, name string, which Selection) (int, error)
}

// Selection picks dead letters: all, or those with these IDs.
type Selection struct {
	All bool
	IDs []string
}

// Integration is the state of one sink or source. In a cluster State and
// DeadLetters are those of the whole, and the rest is this node's share.
type Integration struct {
	Name         string
	Sink, Source bool
	State        IntegrationState
	// Topics and Events are what a sink is sent.
	Topics, Events []string

	// Lag counts the messages and events that wait, and LagAge is that of the oldest.
	Lag    int64
	LagAge time.Duration
	// DeadLetters counts those that are kept now.
	DeadLetters int64
	// These count since the process started. Dropped were given up undelivered.
	Delivered, Retried, Rejected, Dropped int64
	// Running says that a source's loop runs on this node, and Restarts how often it
	// has ended by itself.
	Running  bool
	Restarts int64

	// LastError stays after the trouble is over.
	LastError     string
	LastErrorTime time.Time
	// ReclaimTime is when the backlog of a Removed sink is deleted.
	ReclaimTime time.Time
}

// IntegrationState says what an Integration is doing. The set is fixed, so one
// can label a metric.
type IntegrationState string

// The states of an Integration.
const (
	Running IntegrationState = "running"
	// Retrying has failed on this node, and waits to try again.
	Retrying IntegrationState = "retrying"
	Paused   IntegrationState = "paused"
	// Removed is a sink that is no longer configured, and whose backlog is still kept.
	Removed IntegrationState = "removed"
)

// DeadLetter is a message or event that a sink has rejected.
type DeadLetter struct {
	// ID is the one that the sink was given.
	ID string
	// Rejected and Reason are those of the last rejection.
	Rejected time.Time
	Reason   string
	// Retrying says that it waits for another attempt.
	Retrying bool

	// Time is when it was published, or happened.
	Time               time.Time
	ClientID, Username string
	// Event is the kind of an event, whose Topic is its filter if it has one. It is
	// empty for a message.
	Event   string
	Topic   string
	Payload []byte
	QoS     byte
	Retain  bool
}
