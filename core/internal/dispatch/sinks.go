package dispatch

import (
	"bytes"
	"encoding/binary"
	"iter"
	"slices"
	"strings"

	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/trie"
)

// Sink is a destination that stores all that it is sent, QoS 0 and client events
// too, and has a mailbox for each log partition.
type Sink struct {
	Name      string
	Topics    []string
	Events    message.EventKinds
	Mailboxes []storage.Mailbox
}

// Sinks is the sinks at one moment. It never changes, and is nil if there is none.
type Sinks struct {
	all    []Sink
	tree   trie.Tree[int]
	events message.EventKinds
}

// SetSinks replaces the sinks.
func (r *Routes) SetSinks(all []Sink) {
	if len(all) == 0 {
		r.sinks.Store(nil)
		return
	}
	s := &Sinks{all: all}
	for i, sink := range all {
		s.events |= sink.Events
		for _, filter := range sink.Topics {
			s.tree.Add(filter, i)
		}
	}
	r.sinks.Store(s)
}

// Sinks returns the current sinks.
func (r *Routes) Sinks() *Sinks { return r.sinks.Load() }

// Want reports whether a sink takes a topic, whose messages must then be logged.
func (s *Sinks) Want(topic []byte) bool {
	if s == nil {
		return false
	}
	var room [4][]int
	return len(s.tree.Match(topic, room[:0])) > 0
}

// WantEvent reports whether a sink takes events of a kind.
func (s *Sinks) WantEvent(kind message.EventKind) bool { return s != nil && s.events.Has(kind) }

// Wanting yields the names of the sinks that take events of a kind.
func (s *Sinks) Wanting(kind message.EventKind) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i := 0; s != nil && i < len(s.all); i++ {
			if s.all[i].Events.Has(kind) && !yield(s.all[i].Name) {
				return
			}
		}
	}
}

// The Tag of an entry in a sink's mailbox is its ID, and then its message.ItemKind
// if it is an event. The ID is its record's stamp and its index there, which no
// replay changes and no other broker has.
const (
	ItemIDSize = 8 + 6 + 2
	eventMark  = byte(message.ClientEvent)
)

// SplitSinkTag reads the Tag of an entry in a sink's mailbox. id is empty if it is
// too short.
func SplitSinkTag(tag string) (id string, event bool) {
	if len(tag) < ItemIDSize {
		return "", false
	}
	return tag[:ItemIDSize], len(tag) > ItemIDSize
}

// feeder gathers a Plan's entries for sinks.
type feeder struct {
	sinks *Sinks
	feeds []feed // by sink
	// tags lets many share one allocation.
	tags strings.Builder
	sets [][]int
	// found is what took the last item. If that was a message, it had this topic
	// and sender, as the next one often has.
	found         []int
	topic, sender []byte
	// next is the Position after that message, or 0.
	next uint64
	// unread is how much of the record follows the messages that goesOn has taken,
	// which the feeds have yet to hear of if behind is set.
	unread int
	behind bool
}

// feed is what a Plan has for one sink.
type feed struct {
	series []storage.Series
	// next is the Position with which the last of them could go on, and unread how
	// much of its record followed its first entry.
	next   uint64
	unread int
}

// use takes the sinks for the next Plan.
func (f *feeder) use(sinks *Sinks) {
	if sinks == f.sinks {
		return
	}
	*f = feeder{sinks: sinks}
	if sinks != nil {
		f.feeds = make([]feed, len(sinks.all))
	}
}

// match returns the indexes of the sinks that take a message or an event.
func (f *feeder) match(kind message.ItemKind, msg *message.Message) []int {
	if kind != message.ClientEvent && len(f.topic) > 0 && bytes.Equal(msg.Topic, f.topic) && bytes.Equal(msg.Sender, f.sender) {
		return f.found
	}
	f.found, f.topic, f.sender = f.found[:0], f.topic[:0], f.sender[:0]
	if kind == message.ClientEvent {
		for i, sink := range f.sinks.all {
			if sink.Events.Has(message.KindOfEvent(msg)) {
				f.found = append(f.found, i)
			}
		}
		return f.found
	}
	f.topic, f.sender = append(f.topic, msg.Topic...), append(f.sender, msg.Sender...)
	f.sets = f.sinks.tree.Match(msg.Topic, f.sets[:0])
	for _, set := range f.sets {
		for _, i := range set {
			if !slices.Contains(f.found, i) && f.sinks.all[i].Name != string(msg.Sender.Origin()) {
				f.found = append(f.found, i)
			}
		}
	}
	return f.found
}

// goesOn takes a Plain message with the topic of the last, if it can follow that in
// every Series. It costs the same however many sinks there are.
func (f *feeder) goesOn(from *message.RecordReader, position uint64, msg *message.Message) bool {
	if position != f.next || len(msg.Body) >= message.Large || !bytes.Equal(msg.Sender, f.sender) {
		return false
	}
	f.next, f.unread, f.behind = position+1, len(from.Unread()), true
	return true
}

// catchUp adds to the feeds what goesOn has taken.
func (f *feeder) catchUp() {
	if f.behind {
		for _, i := range f.found {
			f.feeds[i].extend(f.next, f.unread)
		}
	}
	f.next, f.behind = 0, false
}

// extend has the last Series go on up to a Position, where so much of its record is unread.
func (f *feed) extend(next uint64, unread int) {
	last := &f.series[len(f.series)-1]
	f.next, last.More = next, last.More[:f.unread-unread]
}

// add gives an item to the sinks that take it.
func (f *feeder) add(from *message.RecordReader, index int, position uint64, kind message.ItemKind, msg *message.Message) {
	f.catchUp()
	found, unread := f.match(kind, msg), from.Unread()
	if kind != message.ClientEvent { // whose Tag does not count up
		f.next = position + 1
	}
	for _, i := range found {
		if feed := &f.feeds[i]; position == feed.next && kind == message.Plain && len(msg.Body) < message.Large {
			feed.extend(f.next, len(unread))
		} else {
			first := storage.Entry{Position: position, Tag: f.tag(from, index, kind), Body: msg.Body}
			feed.series, feed.next, feed.unread = append(feed.series, storage.Series{First: first, More: unread[:0]}), f.next, len(unread)
		}
	}
}

// weight returns that of the last item, which had a size. The Store may give each
// sink a copy of a small message.
func (f *feeder) weight(size int) int {
	return len(f.found)*entryWeight + max(len(f.found)-1, 0)*min(size, message.Large)
}

func (f *feeder) tag(from *message.RecordReader, index int, kind message.ItemKind) string {
	const blockSize = 4 << 10
	tag := [ItemIDSize + 1]byte{ItemIDSize: eventMark}
	binary.BigEndian.PutUint64(tag[:], from.Writer)
	binary.BigEndian.PutUint64(tag[8:], from.Serial<<16|uint64(index))
	size := ItemIDSize
	if kind == message.ClientEvent {
		size++
	}
	if f.tags.Cap()-f.tags.Len() < size {
		f.tags.Reset()
		f.tags.Grow(blockSize)
	}
	f.tags.Write(tag[:size])
	return f.tags.String()[f.tags.Len()-size:]
}

// finish lends what it has gathered to the end of a Plan's Additions.
func (f *feeder) finish(plan *Plan, partition int) {
	f.catchUp()
	for i, feed := range f.feeds {
		if len(feed.series) > 0 {
			sink := &f.sinks.all[i]
			plan.Sinks = append(plan.Sinks, sink.Name)
			plan.Additions = append(plan.Additions, storage.Addition{Mailbox: sink.Mailboxes[partition], Series: feed.series})
		}
	}
}

// reset takes back what finish has lent.
func (f *feeder) reset() {
	for i, old := range f.feeds {
		clear(old.series)
		f.feeds[i] = feed{series: old.series[:0]}
	}
}
