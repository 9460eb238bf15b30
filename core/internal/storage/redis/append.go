package redis

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/batch"
)

// pending is an Addition, and those of its entries that may be new.
type pending struct {
	*storage.Addition
	fresh []storage.Entry
}

// number sets the Seqs if the entries were added. Otherwise it returns those beyond the mark.
func (p pending) number(mark uint64) (rest []storage.Entry) {
	for i := range p.fresh {
		switch entry := &p.fresh[i]; {
		case p.Start < p.End:
			entry.Seq = p.End - uint64(len(p.fresh)-i)
		case entry.Position <= mark:
			entry.Seq = 0 // an attempt that failed elsewhere may have set it
		default:
			return p.fresh[i:]
		}
	}
	return nil
}

// Append implements storage.Store. An Addition without entries writes nothing,
// and so serves to ask for End and Epoch.
func (s *Store) Append(ctx context.Context, partition int, now time.Time, additions []storage.Addition) error {
	storage.Unroll(additions)
	if partition < 0 || partition > math.MaxUint16 {
		return failure(fmt.Errorf("there can be no partition %d", partition))
	}
	millis := now.Add(time.Millisecond - 1).UnixMilli()
	return batch.Append(additions, func(additions []storage.Addition) (err error) {
		var empty []*storage.Addition
		todo := make([]pending, 0, len(additions))
		for i := range additions {
			if a := &additions[i]; len(a.Entries) == 0 {
				empty = append(empty, a)
			} else {
				todo = append(todo, pending{a, a.Entries})
			}
		}
		for len(todo) > 0 {
			if todo, err = s.add(ctx, partition, millis, todo); err != nil {
				return err
			}
		}
		return s.describe(ctx, empty)
	})
}

// add returns what is left of the additions that began with a repeat.
func (s *Store) add(ctx context.Context, partition int, millis int64, todo []pending) (left []pending, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var cut cutter
	c := consignment{partition: partition, millis: millis, orders: make([]order, len(todo))}
	for i, p := range todo {
		c.orders[i] = order{
			mailbox: p.Mailbox, capacity: p.Capacity, templates: cut.cut(p.fresh),
			first: p.fresh[0].Position, last: p.fresh[len(p.fresh)-1].Position,
		}
	}
	if err := s.consign(ctx, c); err != nil {
		return nil, err
	}
	var untidy []storage.MailboxID
	for i, p := range todo {
		f := fields{rest: c.orders[i].outcome}
		f.byte() // the kind
		p.Epoch, p.Start, p.End, p.Dropped = f.wide(), f.number(), f.number(), f.count()
		mark := f.wide()
		if f.byte() != 0 {
			untidy = append(untidy, p.Mailbox.ID)
		}
		if rest := p.number(mark); len(rest) > 0 {
			left = append(left, pending{p.Addition, rest})
		}
	}
	s.tidy(ctx, untidy...)
	return left, nil
}

// describe fills in the results of additions that have no entries.
func (s *Store) describe(ctx context.Context, additions []*storage.Addition) error {
	if len(additions) == 0 {
		return nil
	}
	steps := make([]*step, len(additions))
	for i, a := range additions {
		bucket := s.bucketOf(a.Mailbox.ID)
		steps[i] = &step{bucket: bucket, command: "HGET", key: s.buckets[bucket].boxes, args: []string{string(a.Mailbox.ID[:])}}
	}
	err := s.run(ctx, steps...)
	for i := 0; i < len(steps) && err == nil; i++ {
		a, h := additions[i], header{end: 1}
		if !steps[i].answer.IsNil() {
			h, err = parseHeader(a.Mailbox.ID, bytesOf(steps[i].answer))
		}
		a.Start, a.End, a.Dropped, a.Epoch = h.end, h.end, 0, h.epoch
	}
	return err
}
