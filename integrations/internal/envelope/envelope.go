// Package envelope makes the body that a sink sends for a message or a client
// event: the payload as it is, or a JSON object around it.
package envelope

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weirmq/weir/sdk"
)

// The values of the key format.
const (
	Raw     = "raw"
	Wrapped = "envelope"
)

// TimeLayout is RFC 3339 with milliseconds.
const TimeLayout = "2006-01-02T15:04:05.000Z07:00"

// Config is the keys that every sink has.
type Config struct {
	Format          string `json:"format"`
	PayloadEncoding string `json:"payload_encoding"`
}

// Check names the key that is wrong.
func (c Config) Check() error {
	switch {
	case c.Format != Raw && c.Format != Wrapped:
		return errors.New("config.format: must be raw or envelope")
	case !slices.Contains([]string{"", "text", "json", "base64"}, c.PayloadEncoding):
		return errors.New("config.payload_encoding: must be text, json or base64")
	case c.Format == Raw && c.PayloadEncoding != "":
		return errors.New("config.payload_encoding: only an envelope has one; set format: envelope, or remove it")
	}
	return nil
}

// Wraps reports whether the body of d is an envelope, as an event's always is.
func (c Config) Wraps(d *sdk.Delivery) bool { return c.Format == Wrapped || d.Message == nil }

// Body returns what to send for d.
func (c Config) Body(d *sdk.Delivery) []byte {
	if !c.Wraps(d) {
		return d.Message.Payload
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(c.wrap(d)) // it holds only text, numbers and JSON that was checked
	return bytes.TrimSuffix(body.Bytes(), []byte("\n"))
}

// Kind is "message", or the kind of event in lower case.
func Kind(d *sdk.Delivery) string {
	if d.Message != nil {
		return "message"
	}
	return strings.ToLower(d.Event.GetKind().String())
}

// Time is when the broker accepted the message, or when the event happened.
func Time(d *sdk.Delivery) time.Time {
	return time.UnixMilli(d.Message.GetTimeUnixMs() + d.Event.GetTimeUnixMs()).UTC()
}

type head struct {
	Event    string `json:"event"`
	ID       string `json:"id"`
	Time     string `json:"time"`
	ClientID string `json:"client_id"`
	Username string `json:"username"`
}

type message struct {
	head
	Origin          string     `json:"origin,omitempty"`
	Topic           string     `json:"topic"`
	QoS             uint32     `json:"qos"`
	Retain          bool       `json:"retain"`
	Payload         any        `json:"payload"`
	PayloadEncoding string     `json:"payload_encoding"`
	Properties      properties `json:"properties,omitzero"`
}

type properties struct {
	PayloadIsUTF8   bool    `json:"payload_is_utf8,omitempty"`
	ExpirySeconds   *uint32 `json:"expiry_seconds,omitempty"`
	ContentType     string  `json:"content_type,omitempty"`
	ResponseTopic   string  `json:"response_topic,omitempty"`
	CorrelationData []byte  `json:"correlation_data,omitempty"`
	UserProperties  []pair  `json:"user_properties,omitempty"`
}

type pair struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

type event struct {
	head
	Identity        string `json:"identity,omitempty"`
	IP              string `json:"ip,omitempty"`
	Listener        string `json:"listener,omitempty"`
	ProtocolVersion uint32 `json:"protocol_version,omitempty"`
	Filter          string `json:"filter,omitempty"`
	Reason          string `json:"reason,omitempty"`
}

func (c Config) wrap(d *sdk.Delivery) any {
	m, when := d.Message, Time(d).Format(TimeLayout)
	if m == nil {
		e, client := d.Event, d.Event.GetClient()
		return event{
			head:     head{Kind(d), e.GetId(), when, client.GetId(), client.GetUsername()},
			Identity: client.GetGrant().GetIdentity(), IP: client.GetIp(), Listener: client.GetListener(),
			ProtocolVersion: client.GetProtocolVersion(), Filter: e.GetFilter(), Reason: e.GetCause(),
		}
	}
	wrapped := message{
		head: head{Kind(d), m.Id, when, m.ClientId, m.Username}, Origin: m.Origin, Topic: m.Topic, QoS: m.Qos, Retain: m.Retain,
		Properties: properties{m.PayloadIsUtf8, m.ExpirySeconds, m.ContentType, m.ResponseTopic, nil, nil},
	}
	if len(m.CorrelationData) > 0 {
		wrapped.Properties.CorrelationData = m.CorrelationData
	}
	for _, p := range m.UserProperties {
		wrapped.Properties.UserProperties = append(wrapped.Properties.UserProperties, pair{p.GetName(), p.GetValue()})
	}
	wrapped.Payload, wrapped.PayloadEncoding = c.encode(m.Payload)
	return wrapped
}

// deepestJSON keeps a payload from making its envelope, and so a whole batch,
// too deep for the receiver's parser.
const deepestJSON = 60

// encode falls back to the next encoding that loses nothing.
func (c Config) encode(payload []byte) (value any, encoding string) {
	switch {
	case c.PayloadEncoding == "base64" || !utf8.Valid(payload):
		return base64.StdEncoding.EncodeToString(payload), "base64"
	case c.PayloadEncoding == "json" && json.Valid(payload) && depth(payload) <= deepestJSON:
		return json.RawMessage(payload), "json"
	}
	return string(payload), "text"
}

// depth returns how deeply valid JSON nests.
func depth(text []byte) (deepest int) {
	for i, level, quoted := 0, 0, false; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			level++
			deepest = max(deepest, level)
		case c == ']' || c == '}':
			level--
		}
	}
	return deepest
}
