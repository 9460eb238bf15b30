package streams

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
)

// Shed implements storage.Store. It reads what it removes, to count it and to
// know the marks at the new floor.
//
// It raises the floor, then looks at what is in flight, copies what is below the
// floor, and only then lets the topic go. So whatever was saved as in flight
// before the floor rose can always be found.
func (s *Store) Shed(ctx context.Context, mailbox storage.Mailbox, what storage.Shedding) (dropped int, err error) {
	id := mailbox.ID
	floor, saved, err := s.loadPlaces(ctx, id)
	if err != nil {
		return 0, err
	}
	raised, err := s.findFloor(ctx, id, floor, saved, what)
	if err != nil {
		return 0, err
	}
	// That took a while, and another Shed may have got further.
	if floor, saved, err = s.loadPlaces(ctx, id); err != nil || raised.seq <= floor.seq {
		return 0, err
	}
	// Counted now: once the floor is up, the reader's place passes what it never got.
	dropped = int(max(0, raised.count-max(floor.count, saved.place.count)))
	defer s.gauges.note(&s.gauges.shed, id)
	if err := s.progress.Save(ctx, []storage.Progress{{Mailbox: floorBox(id), State: raised.encode()}}, true); err != nil {
		return 0, err
	}
	if saved, _, err = s.loadBookmark(ctx, id, 0); err == nil {
		below, _ := saved.findFlight(raised.seq)
		err = s.rescue(ctx, id, saved.flights[:below])
	}
	if err == nil {
		err = s.topics.Trim(ctx, topicName(id), offsetOf(raised.seq))
	}
	return dropped, err
}

// findFloor returns the place of the first entry that stays.
func (s *Store) findFloor(ctx context.Context, id storage.MailboxID, floor place, saved bookmark, what storage.Shedding) (place, error) {
	end, err := s.topics.End(ctx, topicName(id))
	if err != nil {
		return floor, err
	}
	head := latest(floor, saved.place)
	at := floor.clone()
	if what.WaitingBytes > 0 || what.DeliveredBytes >= head.bytes-floor.bytes && what.DeliveredBytes > 0 {
		at = head // all that was delivered goes, so there is no need to read it
	}
	err = s.scan(ctx, id, &at, seqAt(end), func(p page) int {
		for i, entry := range p.entries {
			left := &what.WaitingBytes
			if entry.Seq < head.seq {
				left = &what.DeliveredBytes
			}
			if *left <= 0 && !p.at.Before(what.Before) {
				return i
			}
			if !saved.inFlight(entry.Seq) {
				*left -= int64(len(entry.Body))
			}
		}
		return len(p.entries)
	})
	return at, err
}

// A rescued entry has its Seq in the stream before its body.
const seqSize = 8

func (s *Store) rescued(ctx context.Context, id storage.MailboxID) (all []storage.Entry, err error) {
	for from := uint64(0); ; {
		entries, next, err := s.progress.Read(ctx, floorBox(id), from, math.MaxInt32, math.MaxInt32)
		if len(entries) == 0 || err != nil {
			return all, err
		}
		for _, entry := range entries {
			if len(entry.Body) < seqSize {
				return nil, unreadable(id, storage.ErrCorrupt)
			}
			all = append(all, storage.Entry{Seq: binary.BigEndian.Uint64(entry.Body), Tag: entry.Tag, Body: entry.Body[seqSize:]})
		}
		from = next
	}
}

// rescue copies entries in flight out of the topic, and drops the oldest copies
// if they have landed.
func (s *Store) rescue(ctx context.Context, id storage.MailboxID, flights []flight) error {
	copies, err := s.rescued(ctx, id)
	if err != nil {
		return err
	}
	var landed storage.Shedding
	for _, entry := range copies {
		if len(flights) > 0 && entry.Seq >= flights[0].seq {
			break
		}
		landed.WaitingBytes += int64(seqSize + len(entry.Body))
	}
	if landed.WaitingBytes > 0 {
		if _, err := s.progress.Shed(ctx, floorBox(id), landed); err != nil {
			return err
		}
	}
	for len(flights) > 0 && len(copies) > 0 && flights[0].seq <= copies[len(copies)-1].Seq {
		flights = flights[1:]
	}
	entries, err := s.pick(ctx, id, flights)
	if len(entries) == 0 || err != nil {
		return err
	}
	for i, entry := range entries {
		entries[i] = storage.Entry{Position: entry.Seq, Tag: entry.Tag, Body: append(binary.BigEndian.AppendUint64(nil, entry.Seq), entry.Body...)}
	}
	if err := s.progress.Append(ctx, 0, time.Now(), []storage.Addition{{Mailbox: floorBox(id), Entries: entries}}); err != nil {
		return err
	}
	return s.progress.Sync(ctx)
}

// gather returns the entries in flight. It tries the topic before the copies,
// since that is the way they move.
func (s *Store) gather(ctx context.Context, id storage.MailboxID, flights []flight) ([]storage.Entry, error) {
	entries, err := s.pick(ctx, id, flights)
	if len(entries) == len(flights) || err != nil {
		return entries, err
	}
	copies, err := s.rescued(ctx, id)
	wanted := bookmark{next: storage.FirstHeld, flights: flights}
	entries = append(entries, slices.DeleteFunc(copies, func(e storage.Entry) bool { return !wanted.inFlight(e.Seq) })...)
	slices.SortFunc(entries, func(a, b storage.Entry) int { return cmp.Compare(a.Seq, b.Seq) })
	return slices.CompactFunc(entries, func(a, b storage.Entry) bool { return a.Seq == b.Seq }), err
}
