package trace

import (
	"fmt"
	"strings"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/internal/control"
)

// mostListed bounds the filters, reasons or subscribers that one entry names.
const mostListed = 10

// Packet describes a packet. It picks what to show, so that a secret is never among it.
func Packet(kind control.TraceKind, packet codec.Packet) control.TraceEntry {
	e := control.TraceEntry{Kind: kind, Name: packet.Type().String()}
	switch p := packet.(type) {
	case *codec.Publish:
		e.PacketID, e.Message = p.PacketID, &control.TracedMessage{QoS: p.QoS, Retain: p.Retain, Dup: p.Dup, Payload: p.Payload}
	case *codec.Ack:
		e.PacketID, e.Detail = p.PacketID, unlessSuccess(p.Reason)
	case *codec.Connect:
		e.Detail = describeConnect(p)
	case *codec.Connack:
		if e.Detail = p.Reason.String(); p.SessionPresent {
			e.Detail += ", session present"
		}
	case *codec.Subscribe:
		e.PacketID, e.Detail = p.PacketID, List(p.Subscriptions, func(s codec.Subscription) string { return fmt.Sprintf("%.200s at QoS %d", s.Filter, s.QoS) })
	case *codec.Unsubscribe:
		e.PacketID, e.Detail = p.PacketID, List(p.Filters, func(filter string) string { return fmt.Sprintf("%.200s", filter) })
	case *codec.Suback:
		e.PacketID, e.Detail = p.PacketID, List(p.Reasons, codec.Reason.String)
	case *codec.Unsuback:
		e.PacketID, e.Detail = p.PacketID, List(p.Reasons, codec.Reason.String)
	case *codec.Disconnect:
		e.Detail = unlessSuccess(p.Reason)
	case *codec.Auth:
		e.Detail = p.Reason.String()
	}
	return e
}

func describeConnect(p *codec.Connect) string {
	version := map[codec.Version]string{codec.V31: "3.1", codec.V311: "3.1.1", codec.V5: "5"}[p.Version]
	text := fmt.Sprintf("MQTT %s, clean start %t, keep-alive %d s", version, p.CleanStart, p.KeepAlive)
	if expiry, ok := p.Properties.Number(codec.PropSessionExpiry); ok {
		text += fmt.Sprintf(", session expiry %d s", expiry)
	}
	if p.HasUsername {
		text += fmt.Sprintf(", user name %.100s", p.Username)
	}
	if p.HasPassword {
		text += ", a password"
	}
	if method, ok := p.Properties.Data(codec.PropAuthMethod); ok {
		text += fmt.Sprintf(", method %.100s", method)
	}
	if p.Will != nil {
		text += fmt.Sprintf(", a will on %.200s", p.Will.Topic)
	}
	return text
}

func unlessSuccess(reason codec.Reason) string {
	if reason == codec.Success {
		return ""
	}
	return reason.String()
}

// List words the first few items, and counts the rest.
func List[T any](items []T, word func(T) string) string {
	var words []string
	for _, item := range items[:min(len(items), mostListed)] {
		words = append(words, word(item))
	}
	if more := len(items) - len(words); more > 0 {
		words = append(words, fmt.Sprintf("and %d more", more))
	}
	return strings.Join(words, ", ")
}

// Decision describes what was made of a message.
func Decision(name string, msg *message.Message, detail string) control.TraceEntry {
	return control.TraceEntry{
		Kind: control.Decision, Name: name, Detail: detail,
		Message: &control.TracedMessage{QoS: msg.QoS, Retain: msg.Retain, Payload: msg.Payload},
	}
}

// Drop describes the loss of some messages.
func Drop(cause control.Cause, why string, count int) control.TraceEntry {
	if count > 1 {
		why = strings.TrimSuffix(fmt.Sprintf("%d messages: %s", count, why), ": ")
	}
	return control.TraceEntry{Kind: control.Decision, Name: string(control.Dropped), Cause: cause, Detail: why}
}

func eventEntry(e control.Event) control.TraceEntry {
	entry := control.TraceEntry{Kind: control.Decision, Name: string(e.Kind), Cause: e.Cause, Detail: e.Detail}
	switch {
	case e.Kind == control.Dropped:
		entry = Drop(e.Cause, e.Detail, e.Count)
	case (e.Kind == control.Connected || e.Kind == control.Refused) && e.Remote.IsValid():
		entry.Detail = strings.TrimSuffix(fmt.Sprintf("from %s on %s: %s", e.Remote, e.Listener, e.Detail), ": ")
	}
	entry.ClientID, entry.Topic = e.ClientID, e.Topic
	return entry
}
