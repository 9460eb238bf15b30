package mailbox

import (
	"context"
	"math"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
)

// List implements storage.Store.
func (s *Store) List(ctx context.Context) ([]storage.Usage, error) {
	var usages []storage.Usage
	for i := range s.stripes {
		if err := s.db.Err(ctx); err != nil {
			return nil, err
		}
		var unknown []storage.MailboxID
		usages, unknown = s.stripes[i].list(usages)
		for _, id := range unknown {
			err := s.inspect(ctx, id, func(v *view) error {
				usage, err := v.measure()
				usages = append(usages, usage)
				return err
			})
			if err != nil {
				return nil, err
			}
		}
	}
	return usages, nil
}

// Measure implements storage.Store.
func (s *Store) Measure(ctx context.Context, mailbox storage.Mailbox) (usage storage.Usage, err error) {
	err = s.inspect(ctx, mailbox.ID, func(v *view) error {
		usage, err = v.measure()
		return err
	})
	return usage, err
}

// list adds the usages that memory can tell, and returns the other mailboxes.
func (st *stripe) list(usages []storage.Usage) (_ []storage.Usage, unknown []storage.MailboxID) {
	add := func(id storage.MailboxID, l *ledger, flights int) {
		switch {
		case !l.exists():
		case l.first.exact() && l.head.exact() && (flights == 0 || l.first.seq == l.head.seq):
			usages = append(usages, l.usage(id))
		default:
			unknown = append(unknown, id)
		}
	}
	st.Lock()
	defer st.Unlock()
	for id, b := range st.changed {
		add(id, &b.ledger, len(b.flights))
	}
	var h header
	for id, encoded := range st.stored {
		if st.changed[id] == nil && h.decode(encoded) {
			add(id, &h.ledger, len(h.flights))
		}
	}
	return usages, unknown
}

// usage needs exact cursors, and takes no account of entries in flight.
func (l *ledger) usage(id storage.MailboxID) storage.Usage {
	usage := storage.Usage{
		Mailbox:        storage.Mailbox{ID: id, Kind: l.kind},
		Waiting:        int(l.end.seq - l.head.seq),
		WaitingBytes:   l.end.offset - l.head.known.offset,
		DeliveredBytes: l.head.known.offset - l.first.known.offset,
	}
	if l.first.seq < l.end.seq {
		usage.Oldest = time.Unix(0, l.first.known.at)
	}
	return usage
}

func (v *view) measure() (storage.Usage, error) {
	if err := v.resolve(); err != nil {
		return storage.Usage{}, err
	}
	usage := v.usage(v.id)
	var copies []uint64
	oldest := v.first.seq
	for _, f := range v.flights {
		if f.seq >= v.first.seq && f.seq < v.head.seq {
			copies = append(copies, f.seq)
		}
		if f.seq == oldest {
			oldest++
		}
	}
	if err := v.pick(copies, func(r *record) { usage.DeliveredBytes -= int64(r.size) }); err != nil || oldest == v.first.seq {
		return usage, err
	}
	usage.Oldest = time.Time{}
	err := v.walk(oldest, func(r *record) bool {
		usage.Oldest = time.Unix(0, r.at)
		return false
	})
	return usage, err
}

// inspect lends a view of all of a mailbox to use, if the mailbox exists.
func (s *Store) inspect(ctx context.Context, id storage.MailboxID, use func(*view) error) error {
	st := s.stripe(id)
	st.Lock()
	b := st.box(id)
	v, err := s.view(ctx, id, b)
	if err == nil {
		v.recent = b.recent.clone()
	}
	st.Unlock()
	if err != nil {
		return err
	}
	defer v.close()
	if !v.exists() {
		return nil
	}
	return use(v)
}

// Shed implements storage.Store.
func (s *Store) Shed(ctx context.Context, mailbox storage.Mailbox, what storage.Shedding) (dropped int, err error) {
	err = s.inspect(ctx, mailbox.ID, func(v *view) error {
		keep, err := v.survivor(what)
		if err != nil {
			return err
		}
		st := s.stripe(mailbox.ID)
		st.Lock()
		defer st.Unlock()
		if b := st.box(mailbox.ID); b.life == v.life && keep > b.first.seq {
			st.touch(mailbox, b)
			dropped = b.forget(keep)
		}
		return nil
	})
	return dropped, err
}

// survivor returns the first Seq that a Shedding leaves.
func (v *view) survivor(what storage.Shedding) (keep uint64, err error) {
	keep = v.first.seq
	// shed moves keep past the entries from a Seq on for as long as they must go.
	shed := func(from uint64, goes func(*record) bool) {
		if err == nil {
			err = v.walk(from, func(r *record) bool {
				if _, inFlight := findFlight(v.flights, r.seq); inFlight {
					return true
				}
				if !goes(r) {
					return false
				}
				keep = max(keep, r.seq+1)
				return true
			})
		}
	}
	bytesBelow := func(left int64, end uint64) func(*record) bool {
		return func(r *record) bool {
			goes := left > 0 && r.seq < end
			left -= int64(r.size)
			return goes
		}
	}
	if what.WaitingBytes > 0 {
		keep = v.head.seq
		shed(v.head.seq, bytesBelow(what.WaitingBytes, math.MaxUint64))
	} else if what.DeliveredBytes > 0 {
		shed(v.first.seq, bytesBelow(what.DeliveredBytes, v.head.seq))
	}
	if !what.Before.IsZero() {
		shed(keep, func(r *record) bool { return time.Unix(0, r.at).Before(what.Before) })
	}
	return keep, err
}
