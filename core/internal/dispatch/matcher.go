package dispatch

import (
	"slices"
	"sync"

	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/trie"
)

// Hit is one copy of a message to deliver.
type Hit struct {
	To  *Destination
	Tag Tag
}

// Unlogged is the partition of a message that does not pass through the log.
const Unlogged = -1

// scanLimit is how many hits are searched one by one before a map pays.
const scanLimit = 8

// Matcher looks messages up in Routes. Each goroutine needs its own.
type Matcher struct {
	mu     sync.RWMutex
	routes *Routes
	sets   [][]*Route
	hits   []Hit
	// index finds a destination among the first len(index) hits.
	index map[*Destination]int
	// overlaps are the routes that matched a destination which already had a hit.
	overlaps []overlap

	// last is what hits was found for, and repeated says that it has served again.
	last     lookup
	repeated bool

	_ [64]byte // so that no cache line is shared with another Matcher
}

// lookup is a topic whose hits hold for later messages too, until the routes change.
// Messages come in runs from one publisher, and so mostly on one topic.
type lookup struct {
	topic     []byte
	version   uint64
	partition int
	offset    uint64
	holds     bool
}

type overlap struct {
	hit int
	tag Tag
}

// NewMatcher returns a Matcher for the life of r.
func (r *Routes) NewMatcher() *Matcher {
	r.mu.Lock()
	defer r.mu.Unlock()
	m := &Matcher{routes: r, index: map[*Destination]int{}}
	r.matchers = append(r.matchers, m)
	return m
}

// Match returns one Hit for each destination of the message that was logged at
// offset in partition. The result is read-only, and valid until the next call.
func (m *Matcher) Match(msg *message.Message, partition int, offset uint64) []Hit {
	last := &m.last
	m.repeated = last.holds && string(msg.Topic) == string(last.topic) &&
		partition == last.partition && offset >= last.offset && m.routes.version.Load() == last.version
	if !m.repeated {
		m.search(msg, partition, offset)
	}
	return m.hits
}

func (m *Matcher) search(msg *message.Message, partition int, offset uint64) {
	last := &m.last
	last.topic = append(last.topic[:0], msg.Topic...)
	last.partition, last.offset, last.holds = partition, offset, true
	m.mu.RLock()
	last.version = m.routes.version.Load()
	m.sets = m.routes.tree.Match(msg.Topic, m.sets[:0])
	m.hits = m.hits[:0]
	m.putLargestLast()
	for _, set := range m.sets {
		// A destination has one route a filter, so it can only be in earlier sets.
		earlier := len(m.hits)
		if earlier > scanLimit {
			for i := len(m.index); i < earlier; i++ {
				m.index[m.hits[i].To] = i
			}
		}
		for _, route := range set {
			early := route.follows(partition, offset)
			if early || route.NoLocal { // the topic alone does not decide
				last.holds = false
			}
			if early || (route.NoLocal || route.confined != nil) && !route.Wants(msg) {
				continue
			}
			if i := m.find(route.To, earlier); i >= 0 {
				m.overlaps = append(m.overlaps, overlap{i, route.Tag})
			} else {
				m.hits = append(m.hits, Hit{route.To, route.Tag})
			}
		}
	}
	m.mu.RUnlock()
	for _, hit := range m.hits[:len(m.index)] {
		delete(m.index, hit.To)
	}
	if len(m.overlaps) > 0 {
		m.mergeOverlaps()
	}
}

// mergeOverlaps serves a destination's subscriptions with one copy: at the highest
// QoS (MQTT-3.3.4-2) and with every identifier (MQTT-3.3.4-4).
func (m *Matcher) mergeOverlaps() {
	slices.SortFunc(m.overlaps, func(a, b overlap) int { return a.hit - b.hit })
	var room [64]byte
	for rest := m.overlaps; len(rest) > 0; {
		i := rest[0].hit
		merged := append(room[:0], m.hits[i].Tag...)
		for ; len(rest) > 0 && rest[0].hit == i; rest = rest[1:] {
			merged = rest[0].tag.mergeInto(merged)
		}
		m.hits[i].Tag = Tag(merged)
	}
	m.overlaps = m.overlaps[:0]
}

// putLargestLast spares the largest set, a fan-out, from being indexed.
func (m *Matcher) putLargestLast() {
	last := len(m.sets) - 1
	for i := range last {
		if len(m.sets[i]) > len(m.sets[last]) {
			m.sets[i], m.sets[last] = m.sets[last], m.sets[i]
		}
	}
}

func (m *Matcher) find(d *Destination, among int) int {
	if among > scanLimit {
		if i, ok := m.index[d]; ok {
			return i
		}
		return -1
	}
	for i := range among {
		if m.hits[i].To == d {
			return i
		}
	}
	return -1
}

// follows reports whether the route was made after a record was logged.
func (r *Route) follows(partition int, offset uint64) bool {
	return uint(partition) < uint(len(r.Since)) && offset < r.Since[partition]
}

// Wants reports whether the route takes a message that matches its filter.
func (r *Route) Wants(msg *message.Message) bool {
	if r.NoLocal && string(msg.Sender.ClientID()) == r.To.Name { // MQTT-3.8.3-3
		return false
	}
	return r.Permits(msg.Topic)
}

// Permits reports whether the route may receive a topic that matches its filter.
func (r *Route) Permits(topic []byte) bool {
	return !trie.MatchesAny(r.Withheld(), topic) && !slices.ContainsFunc(r.Narrow(), func(rules trie.Rules) bool { return !rules.Permits(topic) })
}
