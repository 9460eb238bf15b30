// Package retained is how operators browse the Table's retained messages: by
// filter, and level by level. It seeks past what it does not need, so a page costs
// about the same however many there are.
package retained

import (
	"time"
	"unicode/utf8"

	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/timeline"
	"github.com/weirmq/weir/core/internal/trie"
	"github.com/weirmq/weir/internal/control"
)

const (
	// shortPayload is how much of a payload a list has.
	shortPayload = 256
	// mostVisits ends a page whose filter matches few of many topics.
	mostVisits = 50_000
)

// Browser reads the Retained space as of one moment.
type Browser struct {
	Keys     storage.Iterator
	Now      time.Time
	Timeline *timeline.Line
}

// Topics returns those that match, and where to go on.
func (b Browser) Topics(filter, from string, limit int) (topics []string, next string) {
	next = b.match(filter, from, limit, func(topic string) { topics = append(topics, topic) })
	return topics, next
}

// Messages returns those that match, and where to go on.
func (b Browser) Messages(q control.RetainedQuery) (messages []control.Message, next string) {
	next = b.match(q.Filter, q.From, q.Limit, func(string) { messages = append(messages, b.describe(q.Whole)) })
	return messages, next
}

func (b Browser) match(filter, from string, limit int, take func(topic string)) (next string) {
	ok := b.Keys.Seek(max(from, trie.First(filter)))
	for visits := 0; ok; visits++ {
		topic := string(b.Keys.Key())
		matches := filter == "" || trie.Matches(filter, topic)
		switch {
		case visits == mostVisits, matches && limit == 0:
			return topic
		case matches:
			if b.live() {
				take(topic)
				limit--
			}
			ok = b.Keys.Next()
		default:
			if topic, ok = trie.Skip(filter, topic); ok {
				ok = b.Keys.Seek(topic)
			}
		}
	}
	return ""
}

// live takes a damaged message for one that is there, so that it can be found and deleted.
func (b Browser) live() bool {
	var m message.Message
	return m.Parse(b.Keys.Value()) != nil || !m.Expired(b.Timeline.Stamp(b.Now))
}

func (b Browser) describe(whole bool) control.Message {
	var m message.Message
	if m.Parse(b.Keys.Value()) != nil {
		return control.Message{Topic: string(b.Keys.Key()), Retain: true}
	}
	size := len(m.Payload)
	if !whole {
		m.Payload, m.Properties = shorten(m.Payload), nil
	}
	view := message.ToSDK([]*message.Message{&m})[0]
	shown := control.Message{
		Topic: view.Topic, Payload: view.Payload, QoS: m.QoS, Retain: true, Size: size, Time: time.UnixMilli(b.Timeline.Date(m.Time)),
		ClientID: view.ClientId, Username: view.Username, Origin: view.Origin,
		Properties: control.Properties{
			PayloadIsUTF8: view.PayloadIsUtf8, ContentType: view.ContentType, ResponseTopic: view.ResponseTopic, CorrelationData: view.CorrelationData,
		},
	}
	if m.HasExpiry {
		shown.ExpirySeconds = new(m.Remaining(b.Timeline.Stamp(b.Now)))
	}
	for _, pair := range view.UserProperties {
		shown.User = append(shown.User, control.UserProperty{Name: pair.Name, Value: pair.Value})
	}
	return shown
}

// shorten does not cut through a character, so that text stays text.
func shorten(payload []byte) []byte {
	if len(payload) <= shortPayload {
		return payload
	}
	end := shortPayload
	for end > shortPayload-utf8.UTFMax+1 && !utf8.RuneStart(payload[end]) {
		end--
	}
	return payload[:end]
}
