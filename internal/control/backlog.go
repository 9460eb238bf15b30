package control

import "time"

// Backlog is the size of what is stored for a session or a shared group.
type Backlog struct {
	// Messages and Bytes wait. They leave out what is in flight.
	Messages, Bytes int64
	// DeliveredBytes are what a stream keeps for a rewind.
	DeliveredBytes int64
}

// Peek asks for a page of a session's backlog.
type Peek struct {
	ClientID string
	// Cursor is the Next of the page before.
	Cursor              string
	Limit, PayloadBytes int
}

// BacklogPage has messages in the order in which they will be sent.
type BacklogPage struct {
	Messages []Waiting
	// Next is empty on the last page.
	Next string
}

// Waiting is a message that a client has yet to acknowledge.
type Waiting struct {
	Excerpt
	Time time.Time
	// Expires is zero if it does not.
	Expires   time.Time
	Publisher string
	InFlight  bool
}

// Excerpt is a message with the start of its payload.
type Excerpt struct {
	Topic   string
	QoS     byte
	Retain  bool
	Payload []byte
	// Size is that of the whole payload.
	Size int
}
