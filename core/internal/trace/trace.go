// Package trace hands packets and decisions to the operators who are watching a
// client or a filter. While none is, it costs its callers one branch: On.
package trace

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/trie"
	"github.com/weirmq/weir/internal/control"
)

// Set is a node's traces. It outlasts the node's engines.
type Set struct {
	// traces is nil while there are none, and is replaced whole under mu.
	traces atomic.Pointer[[]*trace]
	mu     sync.Mutex
}

type trace struct {
	clientID string
	// filters has one at most.
	filters []string
	tap     control.Tap
}

// Trace implements control.Watching.
func (s *Set) Trace(clientID, filter string, tap control.Tap) (stop func(), err error) {
	t := &trace{clientID: clientID, tap: tap}
	if filter != "" {
		if group, _ := codec.SplitShared(filter); group != "" || !codec.ValidFilter(filter) {
			return nil, control.Refusal("write a topic filter without $share, in which + and # each fill a level and # comes last")
		}
		t.filters = []string{filter}
	}
	s.change(func(all []*trace) []*trace { return append(all, t) })
	return func() {
		s.change(func(all []*trace) []*trace { return slices.DeleteFunc(all, func(o *trace) bool { return o == t }) })
	}, nil
}

func (s *Set) change(edit func([]*trace) []*trace) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if all := edit(slices.Clone(s.current())); len(all) > 0 {
		s.traces.Store(&all)
	} else {
		s.traces.Store(nil)
	}
}

func (s *Set) current() []*trace {
	if all := s.traces.Load(); all != nil {
		return *all
	}
	return nil
}

// On reports whether anything is traced.
func (s *Set) On() bool { return s.traces.Load() != nil }

// Note calls describe for each trace that wants an entry about a client and a
// topic, and has room. A filter's trace wants none without a topic.
func (s *Set) Note(clientID string, topic []byte, describe func() control.TraceEntry) {
	for _, t := range s.current() {
		if t.follows(clientID) && t.covers(topic) && t.tap.Admit() {
			entry := describe()
			entry.ClientID, entry.Topic = clientID, string(topic)
			t.tap.Take(entry)
		}
	}
}

// NoteShared is Note for a decision that also concerns the clients for which
// involves is true.
func (s *Set) NoteShared(clientID, topic []byte, involves func(clientID string) bool, describe func() control.TraceEntry) {
	for _, t := range s.current() {
		if t.covers(topic) && (t.clientID == "" || t.clientID == string(clientID) || involves(t.clientID)) && t.tap.Admit() {
			entry := describe()
			entry.ClientID, entry.Topic = string(clientID), string(topic)
			t.tap.Take(entry)
		}
	}
}

func (t *trace) follows(clientID string) bool { return t.clientID == "" || t.clientID == clientID }

func (t *trace) covers(topic []byte) bool {
	return t.filters == nil || len(topic) > 0 && trie.MatchesAny(t.filters, topic)
}

// Event notes an event, whose Topic may be a filter.
func (s *Set) Event(e control.Event) {
	_, filter := codec.SplitShared(e.Topic)
	for _, t := range s.current() {
		if t.follows(e.ClientID) && (t.filters == nil || filter != "" && trie.Overlaps(t.filters[0], filter)) && t.tap.Admit() {
			t.tap.Take(eventEntry(e))
		}
	}
}
