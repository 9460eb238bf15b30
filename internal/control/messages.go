package control

import (
	"context"
	"time"
)

// Messages lets operators publish, and see and delete retained messages. Every node
// has all of those. One that has expired counts as absent.
type Messages interface {
	Retained
	// PublishMessage returns once the message is stored. It reads no field after Properties.
	PublishMessage(ctx context.Context, m Message) error
}

// Retained is the engine's part of Messages. A mistake in the input is a *BadField.
type Retained interface {
	// RetainedMessages lists in the order of topics. A page may be short and yet have a next.
	RetainedMessages(ctx context.Context, q RetainedQuery) (messages []Message, next string, err error)
	// RetainedLevels lists the levels after prefix, which is empty or ends with a slash.
	RetainedLevels(ctx context.Context, prefix, from string, limit int) (levels []Level, next string, err error)
	// DeleteRetained tells no subscriber. After an error, some may be deleted.
	DeleteRetained(ctx context.Context, filter string) (deleted int, err error)
}

// BadField is a Refusal of one field, named as the API does.
type BadField struct{ Field, Why string }

func (b *BadField) Error() string { return b.Field + ": " + b.Why }

// RetainedQuery asks for a page of retained messages.
type RetainedQuery struct {
	// Filter, if empty, matches every topic, also those that start with $.
	Filter, From string
	Limit        int
	// Whole keeps payloads from being shortened, and adds the Properties.
	Whole bool
}

// Message is a published message.
type Message struct {
	Topic   string
	Payload []byte
	QoS     byte
	Retain  bool
	Properties

	// Size is that of the whole payload.
	Size int
	Time time.Time
	// Origin names the part of the program that published, if no client did.
	ClientID, Username, Origin string
}

// Properties are those of MQTT 5.
type Properties struct {
	PayloadIsUTF8              bool
	ExpirySeconds              *uint32
	ContentType, ResponseTopic string
	CorrelationData            []byte
	User                       []UserProperty
}

// UserProperty is one of a list, in which a name may repeat.
type UserProperty struct{ Name, Value string }

// Level is a node in the tree of retained topics.
type Level struct {
	Topic string
	// Message is the one retained at Topic, if any, with its payload shortened.
	Message     *Message
	HasChildren bool
}
