package streams

import (
	"context"
	"errors"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
)

const (
	// exactBytes is how much of a stream one measurement reads before it samples.
	exactBytes = 2 << 20
	samples    = 8
	// recordOverhead is about what Kafka adds to a record that has a batch to itself.
	recordOverhead = 80
)

// gauge measures one stream. The stored places tell exactly what lies up to the
// reader, so it only has to find a place for the end, and keeps that for next time.
type gauge struct {
	floor place
	saved bookmark
	tail  place
	// guessedFrom is where the reader was when tail became an estimate, or 0.
	guessedFrom uint64
	// oldest is the time of the first entry from the Seq oldestFor on.
	oldest    time.Time
	oldestFor uint64

	// end is the topic's, which may be beyond tail.
	end      uint64
	measured time.Time
}

func (g *gauge) current() bool { return g.tail.seq >= seqAt(g.end) }

// size takes the records beyond tail to be like those before it.
func (g *gauge) size() int64 {
	var unseen int64
	if seen := offsetOf(g.tail.seq); seen > 0 && g.end > seen {
		unseen = int64(g.end-seen) * (g.tail.bytes / int64(seen))
	}
	return max(0, g.tail.bytes+unseen-g.floor.bytes) + max(0, int64(g.end)-int64(offsetOf(g.floor.seq)))*recordOverhead
}

func (g *gauge) usage(id storage.MailboxID) storage.Usage {
	head := latest(g.floor, g.saved.place)
	u := storage.Usage{
		Mailbox: storage.Mailbox{ID: id, Kind: storage.Stream}, Oldest: g.oldest,
		Waiting: int(g.tail.count - head.count), WaitingBytes: g.tail.bytes - head.bytes, DeliveredBytes: head.bytes - g.floor.bytes,
	}
	for _, f := range g.saved.flights {
		if f.seq >= g.floor.seq {
			u.DeliveredBytes -= int64(f.size)
		}
	}
	u.DeliveredBytes = max(0, u.DeliveredBytes)
	return u
}

func (s *Store) measure(ctx context.Context, id storage.MailboxID, g *gauge) error {
	floor, saved, err := s.loadPlaces(ctx, id)
	if err != nil {
		return err
	}
	g.floor, g.saved = floor, saved
	head, end := latest(floor, saved.place), seqAt(g.end)
	// An estimate's error stays while what waits shrinks, so at half it is made anew.
	stale := g.guessedFrom > 0 && (head.seq-g.guessedFrom > g.tail.seq-head.seq || head.bytes >= g.tail.bytes || head.count >= g.tail.count)
	if g.tail.seq <= head.seq || stale {
		g.tail, g.guessedFrom = head.clone(), 0
	}
	if g.guessedFrom == 0 {
		weight := 0
		err = s.scan(ctx, id, &g.tail, end, func(p page) int {
			if weight >= exactBytes {
				g.guessedFrom = head.seq
				return 0
			}
			for i := range p.entries {
				weight += len(p.entries[i].Body) + 1
			}
			return len(p.entries)
		})
	}
	if err == nil && g.guessedFrom > 0 {
		err = s.sample(ctx, id, &g.tail, g.end)
	}
	if err == nil {
		g.measured = time.Now()
	}
	return err
}

// sample moves a place to an offset by reading a few records on the way, each of
// which stands for those after it. The marks are not kept up.
func (s *Store) sample(ctx context.Context, id storage.MailboxID, at *place, end uint64) error {
	stride := (end - min(end, offsetOf(at.seq))) / samples
	for from := offsetOf(at.seq); from < end; from = offsetOf(at.seq) {
		got, err := s.topics.Fetch(ctx, topicName(id), from, peekBytes)
		if lost, ok := errors.AsType[*storage.LostError](err); ok {
			at.skipTo(seqAt(lost.Next))
			continue
		}
		if err != nil || got.Next <= from {
			return err
		}
		var seen place
		for _, record := range got.Records {
			if p, err := decodeRecord(record); err == nil {
				seen.pass(p.partition, p.entries)
			}
		}
		to := min(end, max(got.Next, from+stride))
		scale := float64(to-from) / float64(got.Next-from)
		at.seq, at.count, at.bytes = seqAt(to), at.count+int64(scale*float64(seen.count)), at.bytes+int64(scale*float64(seen.bytes))
	}
	return nil
}

// findOldest finds when the first entry that is not in flight was appended.
func (s *Store) findOldest(ctx context.Context, id storage.MailboxID, g *gauge) error {
	if g.oldestFor == g.floor.seq {
		return nil
	}
	g.oldest, g.oldestFor = time.Time{}, 0
	at, skipped := g.floor.clone(), false
	return s.scan(ctx, id, &at, seqAt(g.end), func(p page) int {
		for i, entry := range p.entries {
			if !g.saved.inFlight(entry.Seq) {
				if g.oldest = p.at; !skipped { // one in flight will count once it lands
					g.oldestFor = g.floor.seq
				}
				return i
			}
			skipped = true
		}
		return len(p.entries)
	})
}
