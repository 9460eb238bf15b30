package session

import (
	"time"

	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/message"
)

// A memo may always take leastMemo, and up to mostMemo while those of its Hub take
// less than mostMemos together. Past that, an answer goes at random.
const (
	leastMemo = 2 << 10
	mostMemo  = 128 << 10
	mostMemos = 32 << 20
	// answerCost is what an answer counts for beside its texts.
	answerCost = 64
)

// memo is what authorizers have said about one connection's messages. Most clients
// publish to one topic, so the first answer needs no map.
type memo struct {
	hooks    access.Hooks
	firstKey string
	first    answer
	others   map[string]answer
	// size is that of others.
	size int
}

type answer struct {
	refused *refusal
	until   time.Duration
}

func (a answer) size(key string) int {
	if a.refused != nil {
		return len(key) + 2*answerCost + len(a.refused.why)
	}
	return len(key) + answerCost
}

// memoKey is valid until the next call.
func (h *Hub) memoKey(msg *message.Message) []byte {
	h.key = append(append(h.key[:0], memoFlags(msg)), msg.Topic...)
	return h.key
}

func memoFlags(msg *message.Message) byte {
	if msg.Retain {
		return msg.QoS | 4
	}
	return msg.QoS
}

// recall returns the answer about a message, if it still holds. It does not allocate.
func (c *Conn) recall(hooks access.Hooks, msg *message.Message) (refused *refusal, ok bool) {
	m := c.memo
	if m == nil || m.hooks != hooks {
		return nil, false
	}
	a := m.first
	if m.firstKey[0] != memoFlags(msg) || m.firstKey[1:] != string(msg.Topic) {
		a = m.others[string(c.hub.memoKey(msg))]
	}
	if a.until <= max(0, c.hub.clock.Elapsed()) {
		return nil, false
	}
	return a.refused, true
}

func (c *Conn) remember(hooks access.Hooks, msg *message.Message, refused *refusal, reuse time.Duration) {
	h := c.hub
	key, a := string(h.memoKey(msg)), answer{refused, h.clock.Elapsed() + reuse}
	if c.memo == nil || c.memo.hooks != hooks {
		c.dropMemo()
		c.memo = &memo{hooks: hooks, firstKey: key}
	}
	m := c.memo
	if key == m.firstKey {
		m.first = a
		return
	}
	if m.others == nil {
		m.others = map[string]answer{}
	}
	before := m.size
	m.erase(key)
	room := min(mostMemo, max(leastMemo, mostMemos-h.memos+before)) - a.size(key)
	if room >= 0 {
		if m.size > room {
			m.shrink(room - room/8) // by more than one, as starting to range over a map is slow
		}
		m.others[key], m.size = a, m.size+a.size(key)
	}
	h.memos += m.size - before
}

func (m *memo) shrink(size int) {
	for key := range m.others {
		if m.size <= size {
			return
		}
		m.erase(key)
	}
}

func (m *memo) erase(key string) {
	if a, ok := m.others[key]; ok {
		delete(m.others, key)
		m.size -= a.size(key)
	}
}

func (c *Conn) dropMemo() {
	if c.memo != nil {
		c.hub.memos -= c.memo.size
		c.memo = nil
	}
}
