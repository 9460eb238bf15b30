package integration

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
)

const (
	recordVersion = 1
	nodeSize      = 8
	// Grace is how long the stream of a sink that no node has goes on being filled.
	Grace = 24 * time.Hour
)

// declaration is what one start of one node wants in a sink's stream. The stream
// gets what any of them wants, so nodes whose files differ undo nothing of each other's.
type declaration struct {
	// topics are sorted.
	topics []string
	events message.EventKinds
	// ended is when the node, or the sink in its configuration, was found to be
	// gone, in Unix milliseconds. Until then it is 0.
	ended int64
}

func declarationOf(e *extension.Extension) declaration {
	return declaration{}.joined(declaration{topics: e.Topics, events: message.NewEventKinds(e.Events...)})
}

// joined returns a declaration that wants what either does, and has not ended.
func (d declaration) joined(other declaration) declaration {
	topics := slices.Concat(d.topics, other.topics)
	slices.Sort(topics)
	return declaration{topics: slices.Compact(topics), events: d.events | other.events}
}

func (d declaration) equal(other declaration) bool {
	return slices.Equal(d.topics, other.topics) && d.events == other.events && d.ended == other.ended
}

func declarationKey(sink string, node uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte(dispatch.SinkPrefix+sink), node))
}

func (d declaration) change(sink string, node uint64) storage.Change {
	data := pack.Number(pack.Number(pack.Number([]byte{recordVersion}, d.ended), d.events), len(d.topics))
	for _, filter := range d.topics {
		data = pack.Bytes(data, filter)
	}
	return storage.Change{Space: storage.Routes, Key: declarationKey(sink, node), Value: data}
}

func parseDeclaration(data []byte) (declaration, error) {
	r := pack.ReadVersion(data, recordVersion)
	d := declaration{ended: int64(r.Number()), events: message.EventKinds(r.Number())}
	for range r.Count() {
		filter := r.Text()
		if d.topics = append(d.topics, filter); !codec.ValidFilter(filter) {
			r.Fail(fmt.Errorf("%w: a filter is invalid", storage.ErrCorrupt))
		}
	}
	return d, r.Err()
}

// declarations are those of one sink, by node.
type declarations map[uint64]declaration

func (all declarations) joined() (sum declaration) {
	for _, d := range all {
		sum = sum.joined(d)
	}
	return sum
}

// reclaimTime is zero while any has not ended.
func (all declarations) reclaimTime() time.Time {
	var last int64
	for _, d := range all {
		if d.ended == 0 {
			return time.Time{}
		}
		last = max(last, d.ended)
	}
	return time.UnixMilli(last).Add(Grace)
}

// Apply takes a change to a key that starts with dispatch.SinkPrefix. Dispatch
// follows it from when it returns.
func (m *Manager) Apply(change storage.Change) (err error) {
	key := strings.TrimPrefix(change.Key, dispatch.SinkPrefix)
	if len(key) <= nodeSize {
		return fmt.Errorf("%w: the key of a sink's declaration names no sink", storage.ErrCorrupt)
	}
	name, node := key[:len(key)-nodeSize], binary.BigEndian.Uint64([]byte(key[len(key)-nodeSize:]))
	var d declaration
	if len(change.Value) > 0 {
		if d, err = parseDeclaration(change.Value); err != nil {
			return fmt.Errorf("the declaration of the sink %q: %w", name, err)
		}
	}
	m.change(func(s *state) {
		all := with(s.sinks[name], node, d, len(change.Value) > 0)
		s.sinks = with(s.sinks, name, all, len(all) > 0)
		for l, r := range m.readers {
			if l.sink == name && len(all) == 0 { // its place would be wrong in a new stream
				r.discard(errDiscarded)
			}
		}
		var sinks []dispatch.Sink
		for _, name := range s.declared() {
			wanted := s.sinks[name].joined()
			sinks = append(sinks, dispatch.Sink{Name: name, Topics: wanted.topics, Events: wanted.events, Mailboxes: m.mailboxes(name)})
		}
		m.Routes.SetSinks(sinks)
	})
	return nil
}

// mailbox follows from the name, so that nodes which declare a sink at once agree.
// Stored streams depend on it: never change it.
func (m *Manager) mailbox(l lane) storage.Mailbox {
	sum := sha256.Sum256(fmt.Appendf(nil, "sink/%d/%s", l.partition, l.sink))
	sum[0] = storage.BulkID
	// On a lone node this kind spares the disk all that is delivered within a second.
	// In a cluster it would keep the backlog in Redis's memory.
	mailbox := storage.Mailbox{ID: storage.MailboxID(sum[:]), Kind: storage.Device}
	if m.clustered() {
		mailbox.Kind = storage.Stream
	}
	return mailbox
}

func (m *Manager) mailboxes(sink string) []storage.Mailbox {
	all := make([]storage.Mailbox, m.Partitions)
	for partition := range all {
		all[partition] = m.mailbox(lane{sink, partition})
	}
	return all
}

// Owners returns the sinks by their mailboxes.
func (m *Manager) Owners() map[storage.MailboxID]string {
	owners := map[storage.MailboxID]string{}
	for name := range m.state.Load().sinks {
		for _, mailbox := range m.mailboxes(name) {
			owners[mailbox.ID] = name
		}
	}
	return owners
}
