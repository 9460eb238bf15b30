package cluster

import (
	"fmt"
	"time"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/group"
	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
)

// Letter is what one node has for another: a dispatcher's Deliveries, a
// shard's Notes and Loans, or an operator's Call.
type Letter struct {
	// Partition and Last say which stretch of the log the Deliveries are from.
	// Last is 0 for mere news of a mailbox.
	Partition  int
	Last       uint64
	Deliveries []Delivery

	Notes []Note
	Loans []group.Loan

	Call *Call
}

// Delivery is a dispatch.Delivery whose To is known only by its ID.
type Delivery struct {
	ID storage.MailboxID
	dispatch.Delivery
}

// Note is a group.Note whose Group is known only by its name, for the lead of a
// given term.
type Note struct {
	Name string
	Term uint64
	group.Note
}

// bodies numbers a letter's messages, so that each crosses once however many
// sessions get it.
type bodies struct {
	entries []*storage.Entry
	index   map[uint64]int // by position
}

func (b *bodies) find(e *storage.Entry, guess int) int {
	if guess < len(b.entries) && b.entries[guess].Position == e.Position {
		return guess
	}
	i, ok := b.index[e.Position]
	if !ok {
		i = len(b.entries)
		b.entries, b.index[e.Position] = append(b.entries, e), i
	}
	return i
}

// appendRuns writes entries as runs of consecutive messages and Seqs with one tag.
func (b *bodies) appendRuns(dst []byte, entries []storage.Entry) []byte {
	dst = pack.Number(dst, len(entries))
	for len(entries) > 0 {
		first, n := &entries[0], 1
		start := b.find(first, 0)
		for ; n < len(entries); n++ {
			e := &entries[n]
			if e.Tag != first.Tag || first.Seq != 0 && e.Seq != first.Seq+uint64(n) || b.find(e, start+n) != start+n {
				break
			}
		}
		dst = pack.Bytes(pack.Number(pack.Number(pack.Number(dst, n), start), first.Seq), first.Tag)
		entries = entries[n:]
	}
	return dst
}

func (l *Letter) encode() []byte {
	messages := bodies{index: map[uint64]int{}}
	deliveries := pack.Number(nil, len(l.Deliveries))
	for i := range l.Deliveries {
		d := &l.Deliveries[i]
		deliveries = pack.Number(pack.Number(append(deliveries, d.ID[:]...), d.Stored.Start), d.Stored.End)
		deliveries = messages.appendRuns(pack.Flag(deliveries, d.Stored.Shed), d.Stored.Entries)
		deliveries = messages.appendRuns(deliveries, d.Transient)
	}
	size := 32 + len(deliveries)
	for _, e := range messages.entries {
		size += 16 + len(e.Body)
	}
	data := pack.Number(pack.Number(make([]byte, 0, size), l.Partition), l.Last)
	data = pack.Number(data, len(messages.entries))
	for _, e := range messages.entries {
		data = pack.Bytes(pack.Number(data, l.Last-e.Position), e.Body)
	}
	data = pack.Number(append(data, deliveries...), len(l.Notes))
	for _, n := range l.Notes {
		data = appendSeat(pack.Number(pack.Bytes(data, n.Name), n.Term), n.Seat)
		if data = pack.Number(pack.Number(data, n.Kind), n.Loan); n.Kind == group.Join {
			t := n.Terms
			data = pack.Flag(append(pack.Bytes(data, t.ClientID), t.Session[:]...), t.Persistent)
			data = pack.Number(pack.Number(pack.Number(data, t.Epoch), t.QoS), t.Window)
		}
	}
	data = pack.Number(data, len(l.Loans))
	for _, loan := range l.Loans {
		data = pack.Bytes(pack.Number(pack.Number(appendSeat(data, loan.Seat), loan.Number), loan.QoS), loan.Body)
	}
	if data = pack.Flag(data, l.Call != nil); l.Call != nil {
		c := l.Call
		data = pack.Number(pack.Number(pack.Number(data, c.From), c.Number), uint64(c.Deadline.UnixMilli()))
		data = pack.Bytes(pack.Bytes(pack.Bytes(data, c.Topic), c.Body), c.Failure)
	}
	return data
}

func appendSeat(dst []byte, s group.Seat) []byte {
	return pack.Number(pack.Number(pack.Number(dst, s.Node), int(s.Shard)), s.Number)
}

func readSeat(r *pack.Reader) group.Seat {
	return group.Seat{Node: r.Number(), Shard: int32(r.Number()), Number: r.Number()}
}

// decodeLetter returns a Letter that aliases data.
func decodeLetter(data []byte) (*Letter, error) {
	r := pack.Read(data)
	l := &Letter{Partition: int(r.Number()), Last: r.Number()}
	messages := make([]storage.Entry, r.Count())
	for i := range messages {
		messages[i] = storage.Entry{Position: l.Last - r.Number(), Body: r.Bytes()}
	}
	l.Deliveries = make([]Delivery, r.Count())
	for i := range l.Deliveries {
		d := &l.Deliveries[i]
		d.ID, d.Stored = r.ID(), dispatch.Added{Start: r.Number(), End: r.Number(), Shed: r.Flag(), Entries: readRuns(&r, messages)}
		d.Transient = readRuns(&r, messages)
	}
	for range r.Count() {
		n := Note{Name: r.Text(), Term: r.Number(), Note: group.Note{Seat: readSeat(&r), Kind: group.NoteKind(r.Number()), Loan: r.Number()}}
		if n.Kind == group.Join {
			n.Terms = &group.Terms{
				ClientID: r.Text(), Session: r.ID(), Persistent: r.Flag(), Epoch: r.Number(), QoS: byte(r.Number()), Window: uint16(r.Number()),
			}
		}
		l.Notes = append(l.Notes, n)
	}
	for range r.Count() {
		l.Loans = append(l.Loans, group.Loan{Seat: readSeat(&r), Number: r.Number(), QoS: byte(r.Number()) & 3, Body: r.Bytes()})
	}
	if r.Flag() {
		l.Call = &Call{From: r.Number(), Number: r.Number(), Deadline: time.UnixMilli(int64(r.Number())), Topic: r.Text(), Body: r.Bytes(), Failure: r.Text()}
	}
	return l, r.Err()
}

var errBadRun = fmt.Errorf("%w: a letter refers to a message that it does not have", storage.ErrCorrupt)

func readRuns(r *pack.Reader, messages []storage.Entry) []storage.Entry {
	count, have := r.Number(), uint64(len(messages))
	if count > have { // a destination gets each at most once
		r.Fail(errBadRun)
	}
	if count == 0 || r.Err() != nil {
		return nil
	}
	entries := make([]storage.Entry, 0, count)
	for uint64(len(entries)) < count {
		n, start, seq, tag := r.Number(), r.Number(), r.Number(), r.Text()
		if n == 0 || n > count-uint64(len(entries)) || start > have-n || dispatch.Tag(tag).Check() != nil {
			r.Fail(errBadRun)
			return nil
		}
		for _, e := range messages[start : start+n] {
			e.Seq, e.Tag = seq, tag
			entries = append(entries, e)
			seq += min(seq, 1) // transient entries have none
		}
	}
	return entries
}
