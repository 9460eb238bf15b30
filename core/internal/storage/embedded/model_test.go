package embedded_test

import (
	"slices"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
)

// model is a mailbox kept the obvious way. Its methods return a changed copy.
type model struct {
	name   storage.Mailbox
	exists bool
	marks  [2]uint64
	// count is how many entries it ever had. Seqs are 1 to count.
	count, next uint64
	state       []byte
	// taken is what a Stream's reader has taken, whether in flight or not.
	taken, waiting []timedEntry
	kept           []storage.Entry
}

type timedEntry struct {
	storage.Entry
	at time.Time
}

func bytesOf(entries []timedEntry) (size int64) {
	for _, entry := range entries {
		size += int64(len(entry.Body))
	}
	return size
}

func (m model) inFlight(entry timedEntry) bool {
	return slices.ContainsFunc(m.kept, func(kept storage.Entry) bool { return kept.Seq == entry.Seq })
}

func (m model) delivered() []timedEntry { return slices.DeleteFunc(slices.Clone(m.taken), m.inFlight) }

func (m model) append(partition int, now time.Time, a storage.Addition) (_ model, dropped int) {
	before := m.count
	m.waiting = slices.Clone(m.waiting)
	for _, entry := range a.Entries {
		if entry.Position > m.marks[partition] {
			m.exists, m.marks[partition], m.count = true, entry.Position, m.count+1
			m.waiting = append(m.waiting, timedEntry{storage.Entry{Seq: m.count, Tag: entry.Tag, Body: entry.Body}, now})
		}
	}
	for m.count > before && len(m.waiting) > 1 &&
		(a.Capacity.Entries > 0 && len(m.waiting) > a.Capacity.Entries || a.Capacity.Bytes > 0 && bytesOf(m.waiting) > a.Capacity.Bytes) {
		m.taken, m.waiting, dropped = nil, m.waiting[1:], dropped+1
	}
	return m, dropped
}

func (m model) save(p storage.Progress) model {
	m.exists, m.next, m.state = true, max(m.next, p.Next), p.State
	candidates := slices.Concat(p.Hold, m.kept)
	for len(m.waiting) > 0 && m.waiting[0].Seq < m.next {
		if m.name.Kind == storage.Stream {
			m.taken = append(slices.Clip(m.taken), m.waiting[0])
		}
		candidates, m.waiting = append(candidates, m.waiting[0].Entry), m.waiting[1:]
	}
	m.kept = nil
	for _, seq := range p.Keep {
		if i := slices.IndexFunc(candidates, func(entry storage.Entry) bool { return entry.Seq == seq }); i >= 0 {
			m.kept = append(m.kept, candidates[i])
		}
	}
	return m
}

func (m model) shed(what storage.Shedding) (_ model, dropped int) {
	before := len(m.waiting)
	dropThrough := func(entry timedEntry) {
		gone := func(other timedEntry) bool { return other.Seq <= entry.Seq }
		m.taken, m.waiting = slices.DeleteFunc(slices.Clone(m.taken), gone), slices.DeleteFunc(slices.Clone(m.waiting), gone)
	}
	dropBytes := func(entries []timedEntry, left int64) {
		for ; left > 0 && len(entries) > 0; entries = entries[1:] {
			left -= int64(len(entries[0].Body))
			dropThrough(entries[0])
		}
	}
	if what.WaitingBytes > 0 {
		m.taken = nil
	}
	dropBytes(m.delivered(), what.DeliveredBytes)
	dropBytes(m.waiting, what.WaitingBytes)
	for _, entry := range slices.Concat(m.delivered(), m.waiting) {
		if entry.at.Before(what.Before) {
			dropThrough(entry)
		}
	}
	return m, before - len(m.waiting)
}

// observation is all that a Store shows of a mailbox.
type observation struct {
	contents storage.Contents
	readable []storage.Entry
	usage    storage.Usage
}

func (m model) observe() observation {
	o := observation{contents: storage.Contents{Next: m.next, State: m.state, Kept: m.kept, End: m.count + 1}}
	if m.exists {
		o.usage = storage.Usage{Mailbox: m.name, Waiting: len(m.waiting), WaitingBytes: bytesOf(m.waiting), DeliveredBytes: bytesOf(m.delivered())}
	}
	for _, entry := range slices.Concat(m.delivered(), m.waiting) {
		if o.readable = append(o.readable, entry.Entry); len(o.readable) == 1 {
			o.usage.Oldest = entry.at
		}
	}
	return o
}

func (o observation) equal(other observation) bool {
	same := func(a, b storage.Entry) bool {
		return a.Seq == b.Seq && a.Tag == b.Tag && string(a.Body) == string(b.Body)
	}
	sameAge := o.usage.Oldest.Equal(other.usage.Oldest)
	o.usage.Oldest = other.usage.Oldest
	return sameAge && o.usage == other.usage && slices.EqualFunc(o.readable, other.readable, same) &&
		o.contents.Next == other.contents.Next && o.contents.End == other.contents.End &&
		string(o.contents.State) == string(other.contents.State) && slices.EqualFunc(o.contents.Kept, other.contents.Kept, same)
}
