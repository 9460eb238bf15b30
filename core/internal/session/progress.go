package session

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/fifo"
	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
)

const stateVersion = 1

// Describe says what a later connection needs beside the mailbox: the flights,
// the unfinished retained replays, and the last loan taken from each group.
func (c *Conn) Describe(progress *storage.Progress) {
	o := &c.out
	flights := &o.window.flights
	flights.Trim()
	state := append(make([]byte, 0, 16+8*flights.Len()), stateVersion)
	state = pack.Number(pack.Number(state, o.window.lastID), o.lastHeld)

	progress.Keep = make([]uint64, 0, flights.Len())
	for i := range flights.Len() {
		f := flights.At(i)
		if f.seq != 0 {
			progress.Keep = append(progress.Keep, f.seq)
		} else if f.awaits != codec.TypePubcomp {
			continue // a group's
		}
		state = pack.Number(append(pack.Number(state, f.id), byte(f.awaits)), f.seq)
	}
	state = append(state, 0) // no flight has packet ID 0
	slices.Sort(progress.Keep)
	if o.held != nil {
		progress.Hold = slices.DeleteFunc(*o.held, func(e storage.Entry) bool {
			_, inFlight := slices.BinarySearch(progress.Keep, e.Seq)
			return !inFlight
		})
		o.held = nil
	}

	unfinished := slices.DeleteFunc(slices.Clone(o.replays), func(r *replay) bool { return r.stopped })
	state = pack.Number(state, len(unfinished))
	for _, r := range unfinished {
		state = pack.Bytes(pack.Bytes(state, r.route.Filter), r.sent)
	}
	for id, s := range o.seats {
		if s.taken > 0 {
			state = pack.Number(append(state, id[:]...), s.taken)
		}
	}
	progress.State = c.appendRewind(state)
}

// restore is the reverse of Describe.
func (c *Conn) restore(contents storage.Contents) error {
	if len(contents.State) == 0 {
		c.resumeRewind(nil)
		return nil
	}
	o := &c.out
	r := pack.ReadVersion(contents.State, stateVersion)
	lastID := uint16(r.Number())
	o.lastHeld = r.Number()
	for id := r.Number(); id != 0; id = r.Number() {
		f := flight{id: uint16(id), awaits: codec.Type(r.Number()), seq: r.Number()}
		if id > math.MaxUint16 || f.awaits != codec.TypePuback && f.awaits != codec.TypePubrec && f.awaits != codec.TypePubcomp {
			r.Fail(fmt.Errorf("%w: a message in flight has the packet ID %d and awaits %v", storage.ErrCorrupt, id, f.awaits))
			break
		}
		c.restoreFlight(f, contents.Kept)
	}
	o.window.restartAfter(lastID)

	for range r.Count() {
		filter, sent := r.Text(), r.Text()
		if i, subscribed := c.session.findRoute(filter); subscribed {
			c.startReplay(c.session.routes[i], sent)
		}
	}
	marks := map[storage.MailboxID]uint64{}
	for r.More() {
		id := r.ID()
		if marks[id] = r.Number(); id != rewindMark && id != rewindPlace {
			o.putSeat(id, &seat{taken: marks[id], gone: true})
		}
	}
	c.resumeRewind(marks)
	return r.Err()
}

func (c *Conn) restoreFlight(f flight, kept []storage.Entry) {
	o := &c.out
	i, found := slices.BinarySearchFunc(kept, f.seq, func(e storage.Entry, seq uint64) int { return cmp.Compare(e.Seq, seq) })
	switch {
	case found:
		f.unsent = true
		o.window.unsent++
		if o.resend == nil {
			o.resend = new(fifo.Queue[outgoing])
		}
		o.resend.Push(outgoing{body: kept[i].Body, tag: dispatch.Tag(kept[i].Tag), id: f.id})
	case f.awaits == codec.TypePuback:
		return // a backlog limit dropped it, and counted it, before it was saved as in flight
	default:
		f.awaits, f.seq = codec.TypePubcomp, 0
	}
	o.window.flights.Push(f)
}
