package streams

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
)

const (
	fetchBytes = 1 << 20
	peekBytes  = 16 << 10

	// These bound the wait for a topic that has records but does not yield them yet.
	lagPause    = 20 * time.Millisecond
	lagAttempts = 100
)

// scanner moves a place through a topic.
type scanner struct {
	store *Store
	id    storage.MailboxID
	at    *place
	// visit is shown fresh entries, and says how many to pass. Fewer than all stops the scan.
	visit func(page) int

	stopped bool
	// nearEnd says that the last fetch saw nothing beyond what it brought.
	nearEnd bool
	// shed is the floor, if that was found to be ahead and the place has jumped to it.
	shed *place
}

// step makes one fetch, and reports if it got any further.
func (sc *scanner) step(ctx context.Context, maxBytes int) (moved bool, err error) {
	s, from := sc.store, offsetOf(sc.at.seq)
	got, err := s.topics.Fetch(ctx, topicName(sc.id), from, maxBytes)
	if lost, ok := errors.AsType[*storage.LostError](err); ok {
		return true, sc.cross(ctx, lost)
	} else if err != nil {
		return false, err
	}
	for _, record := range got.Records {
		p, err := decodeRecord(record)
		if err != nil {
			s.log.Error("passing over a record of a stream that cannot be read", "stream", topicName(sc.id), "offset", record.Offset, "error", err)
		} else if p = sc.at.fresh(p); len(p.entries) > 0 {
			count := sc.visit(p)
			sc.at.pass(p.partition, p.entries[:count])
			if sc.stopped = count < len(p.entries); sc.stopped {
				sc.at.skipTo(p.entries[count].Seq)
				return true, nil
			}
		}
	}
	sc.nearEnd = got.Next >= got.End
	if got.Next > from {
		sc.at.skipTo(seqAt(got.Next))
	}
	return got.Next > from, nil
}

// cross gets beyond records that are gone, which is no loss if they were shed.
func (sc *scanner) cross(ctx context.Context, lost *storage.LostError) error {
	floor, err := sc.store.loadFloor(ctx, sc.id)
	switch {
	case err != nil:
	case floor.seq > sc.at.seq:
		*sc.at, sc.shed = floor.clone(), &floor
	default:
		sc.store.log.Error("passing over records of a stream that are lost", "error", lost)
		sc.at.skipTo(seqAt(lost.Next))
	}
	return err
}

// advance is a step that gets further unless the topic has really ended. A reader
// skips for good what it is told is not there, and a new leader's first answers may trail.
func (sc *scanner) advance(ctx context.Context, maxBytes int) (moved bool, err error) {
	for attempt := range lagAttempts {
		if moved, err = sc.step(ctx, maxBytes); moved || err != nil {
			return moved, err
		}
		if end, err := sc.store.topics.End(ctx, topicName(sc.id)); err != nil || end <= offsetOf(sc.at.seq) {
			return false, err
		}
		select {
		case <-time.After(lagPause * time.Duration(min(attempt, 1))):
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
	return false, fmt.Errorf("the Kafka topic of %s does not yield its records at offset %d", topicName(sc.id), offsetOf(sc.at.seq))
}

// scan moves a place up to a Seq, unless visit stops it or the topic ends before.
func (s *Store) scan(ctx context.Context, id storage.MailboxID, at *place, until uint64, visit func(page) int) error {
	sc := scanner{store: s, id: id, at: at, visit: func(p page) int {
		if p = p.within(0, until); len(p.entries) == 0 {
			return 0
		}
		return visit(p)
	}}
	for maxBytes := peekBytes; at.seq < until && !sc.stopped; maxBytes = min(8*maxBytes, fetchBytes) {
		if moved, err := sc.advance(ctx, maxBytes); !moved || err != nil {
			return err
		}
	}
	return nil
}

// pick returns those entries in flight that the topic still has.
func (s *Store) pick(ctx context.Context, id storage.MailboxID, flights []flight) (found []storage.Entry, err error) {
	for len(flights) > 0 {
		got, err := s.topics.Fetch(ctx, topicName(id), offsetOf(flights[0].seq), peekBytes*min(len(flights), fetchBytes/peekBytes))
		if lost, ok := errors.AsType[*storage.LostError](err); ok {
			got = Fetched{Next: lost.Next}
		} else if err != nil {
			return nil, err
		} else if got.Next <= offsetOf(flights[0].seq) {
			return nil, fmt.Errorf("the Kafka topic of %s does not yield its record at offset %d", topicName(id), offsetOf(flights[0].seq))
		}
		for _, record := range got.Records {
			var p page
			for ; len(flights) > 0 && offsetOf(flights[0].seq) <= record.Offset; flights = flights[1:] {
				if p.entries == nil {
					if p, err = decodeRecord(record); err != nil {
						p = page{}
					}
				}
				found = append(found, p.within(flights[0].seq, flights[0].seq+1).entries...)
			}
		}
		for len(flights) > 0 && offsetOf(flights[0].seq) < got.Next {
			flights = flights[1:]
		}
	}
	return found, nil
}
