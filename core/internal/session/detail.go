package session

import (
	"bytes"
	"time"

	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/internal/control"
)

const (
	// willShown is how much of a will's payload a session's details have.
	willShown = 1024
	// A page of a backlog ends once it has this much.
	peekBytes = 1 << 20
)

// facts are what a connected session and a stored one have in common.
type facts struct {
	summary control.Session
	who     *access.Client
	expiry  uint32
	routes  []*dispatch.Route
	will    *will
	rewind  *rewind
}

func (f facts) detail(l *limits.Limits) *control.SessionDetail {
	life, limited := lifetime(f.expiry, l)
	d := &control.SessionDetail{Session: f.summary, ServerName: f.who.ServerName, Lifetime: life, Forever: !limited, SubscriptionCount: len(f.routes)}
	d.Grant, d.Certificate = f.who.Grant.Describe()
	for _, route := range f.routes[:min(len(f.routes), subscriptionsShown)] {
		d.Subscriptions = append(d.Subscriptions, subscriptionOf(f.who.ID, route))
	}
	if f.rewind != nil {
		d.RewoundTo = time.UnixMilli(f.rewind.to)
	}
	if w := f.will; w != nil {
		var msg message.Message
		_ = msg.Parse(w.body) // checked when it was made or loaded
		d.Will = &control.Will{Excerpt: excerptOf(&msg, willShown), Delay: time.Duration(w.delay) * time.Second}
		if limited { // the session's end cuts the delay short
			d.Will.Delay = min(d.Will.Delay, life)
		}
		if w.lostAt != 0 {
			d.Will.Due = time.UnixMilli(w.lostAt).Add(d.Will.Delay)
		}
	}
	return d
}

func excerptOf(msg *message.Message, payloadBytes int) control.Excerpt {
	return control.Excerpt{
		Topic: string(msg.Topic), QoS: msg.QoS, Retain: msg.Retain,
		Payload: bytes.Clone(msg.Payload[:min(len(msg.Payload), payloadBytes)]), Size: len(msg.Payload),
	}
}

// Peeking gathers a page of a backlog.
type Peeking struct {
	control.Peek
	control.BacklogPage
	bytes int
}

// Full reports whether the page may take no more.
func (p *Peeking) Full() bool { return len(p.Messages) >= p.Limit || p.bytes >= peekBytes }

// Add takes a message as the client will get it.
func (p *Peeking) Add(body []byte, tag dispatch.Tag, inFlight bool) error {
	var msg message.Message
	if err := msg.Parse(body); err != nil {
		return err
	}
	w := control.Waiting{Excerpt: excerptOf(&msg, p.PayloadBytes), Time: time.UnixMilli(msg.Time), Publisher: string(msg.Sender.ClientID()), InFlight: inFlight}
	w.QoS, w.Retain = min(msg.QoS, tag.QoS()), msg.Retain && tag.KeepsRetain()
	if msg.HasExpiry {
		w.Expires = w.Time.Add(time.Duration(msg.Expiry) * time.Second)
	}
	p.Messages, p.bytes = append(p.Messages, w), p.bytes+len(w.Topic)+len(w.Publisher)+len(w.Payload)
	return nil
}
