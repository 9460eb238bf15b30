package streams

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
)

const (
	// Questions for ends that wait together share a request.
	endsWidth    = 256
	measureWidth = 8
	// sizeRefreshes is how many streams that have grown one Size measures again.
	sizeRefreshes = 32
	// gaugeLife is when an idle stream is measured again, as another node may have shed it.
	gaugeLife = 10 * time.Second
)

// gauges has a gauge for each stream, on a node that asks for Size or List.
type gauges struct {
	gate gate
	all  map[storage.MailboxID]*gauge
	// shed and deleted have what this node did to streams since it looked.
	shed, deleted sync.Map
	// polled says that anyone will look.
	polled atomic.Bool
}

func (gs *gauges) note(what *sync.Map, id storage.MailboxID) {
	if gs.polled.Load() {
		what.Store(id, nil)
	}
}

// refresh takes in what this node did to streams since it last looked.
func (gs *gauges) refresh() {
	gs.polled.Store(true)
	for id := range gs.deleted.Range {
		gs.deleted.Delete(id)
		delete(gs.all, id.(storage.MailboxID))
	}
	for id := range gs.shed.Range {
		gs.shed.Delete(id)
		if g := gs.all[id.(storage.MailboxID)]; g != nil {
			g.measured = time.Time{}
		}
	}
}

// survey leaves a gauge for each of the streams, and tells it the topic's end.
// Those that have to be measured before they are believed have a zero time.
func (s *Store) survey(ctx context.Context, ids []storage.MailboxID) error {
	gs := &s.gauges
	gs.refresh()
	before := gs.all
	gs.all = make(map[storage.MailboxID]*gauge, len(ids))
	for _, id := range ids {
		gs.all[id] = cmp.Or(before[id], &gauge{})
	}
	return inParallel(len(ids), endsWidth, func(i int) error { return s.findEnd(ctx, ids[i], gs.all[ids[i]]) })
}

func (s *Store) findEnd(ctx context.Context, id storage.MailboxID, g *gauge) error {
	end, err := s.topics.End(ctx, topicName(id))
	if err != nil {
		return err
	}
	if end < g.end { // it is another topic of the same name
		*g = gauge{}
	}
	g.end = end
	return nil
}

// Measure implements storage.Store.
func (s *Store) Measure(ctx context.Context, mailbox storage.Mailbox) (usage storage.Usage, err error) {
	id, gs := mailbox.ID, &s.gauges
	err = gs.gate.pass(ctx, func() error {
		gs.refresh()
		g := cmp.Or(gs.all[id], &gauge{})
		gs.all[id] = g
		if err := s.findEnd(ctx, id, g); err != nil {
			return err
		}
		err := s.measure(ctx, id, g)
		usage = g.usage(id)
		return err
	})
	return usage, err
}

// measureEach leaves out a stream whose progress is damaged, so that it holds up no other.
func (s *Store) measureEach(ctx context.Context, ids []storage.MailboxID, withOldest bool) error {
	return inParallel(len(ids), measureWidth, func(i int) error {
		id, g := ids[i], s.gauges.all[ids[i]]
		err := s.measure(ctx, id, g)
		if err == nil && withOldest {
			err = s.findOldest(ctx, id, g)
		}
		if errors.Is(err, storage.ErrCorrupt) {
			s.log.Error("a stream cannot be measured", "error", err)
			*g = gauge{end: g.end, tail: place{seq: seqAt(g.end)}, measured: time.Now()}
			return nil
		}
		return err
	})
}

// Size implements storage.Store.
func (s *Store) Size(ctx context.Context) (size int64, err error) {
	err = s.gauges.gate.pass(ctx, func() error {
		ids, err := s.stored(ctx)
		if err == nil {
			err = s.survey(ctx, ids)
		}
		if err != nil {
			return err
		}
		all := s.gauges.all
		ids = slices.DeleteFunc(ids, func(id storage.MailboxID) bool {
			return all[id].current() && time.Since(all[id].measured) < gaugeLife
		})
		slices.SortFunc(ids, func(a, b storage.MailboxID) int { return all[a].measured.Compare(all[b].measured) })
		due := min(len(ids), sizeRefreshes)
		for due < len(ids) && all[ids[due]].measured.IsZero() {
			due++
		}
		if err := s.measureEach(ctx, ids[:due], false); err != nil {
			return err
		}
		for _, g := range all {
			size += g.size()
		}
		return nil
	})
	return size, err
}

// List implements storage.Store. It also has the streams that so far have only progress.
func (s *Store) List(ctx context.Context) (usages []storage.Usage, err error) {
	err = s.gauges.gate.pass(ctx, func() error {
		ids, err := s.stored(ctx)
		if err == nil {
			err = s.survey(ctx, ids)
		}
		if err == nil {
			err = s.measureEach(ctx, ids, true)
		}
		if err != nil {
			return err
		}
		parts, err := s.progress.List(ctx)
		if err != nil {
			return err
		}
		found := map[storage.MailboxID]storage.Usage{}
		for _, part := range parts {
			id := part.Mailbox.ID
			if part.Mailbox != readerBox(id) {
				id = inverse(id)
			}
			found[id] = storage.Usage{Mailbox: storage.Mailbox{ID: id, Kind: storage.Stream}}
		}
		for id, g := range s.gauges.all {
			found[id] = g.usage(id)
		}
		usages = slices.Collect(maps.Values(found))
		return nil
	})
	return usages, err
}
