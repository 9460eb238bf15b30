package redis

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/redis/rueidis"

	"github.com/weirmq/weir/core/internal/storage"
)

// outcomeSize is that of lua/append.lua's answer for one mailbox.
const outcomeSize = 38

// consignment is one Append's work. It has nothing of the caller's, who may give
// up while it is on its way.
type consignment struct {
	partition int
	millis    int64
	orders    []order
}

// order is its part for one mailbox.
type order struct {
	mailbox  storage.Mailbox
	capacity storage.Capacity
	// first and last are its entries' Positions.
	first, last uint64
	templates   []*template

	outcome []byte
}

// consign sets the outcomes. The dispatchers of a node share scripts, since a
// bucket's reads and writes, and Redis's sync, cost the same for one order as for many.
func (s *Store) consign(ctx context.Context, c consignment) error {
	shared, err := s.appends.Join(c).Wait(ctx)
	if shared > 1 && errors.Is(err, storage.ErrCorrupt) { // which must not hold up the others
		return s.ship(ctx, c)
	}
	return failure(err)
}

func (s *Store) ship(ctx context.Context, consignments ...consignment) error {
	var (
		latest = make([]*appendCall, len(s.buckets))
		calls  []*appendCall
		// A call reads all its headers first, so it can have a mailbox only once.
		callOf map[storage.MailboxID]*appendCall
	)
	if len(consignments) > 1 {
		callOf = make(map[storage.MailboxID]*appendCall, len(consignments)*len(consignments[0].orders))
	}
	for i := range consignments {
		from := &consignments[i]
		for j := range from.orders {
			o := &from.orders[j]
			bucket := s.bucketOf(o.mailbox.ID)
			c := latest[bucket]
			if c == nil || !c.hasRoom(o.templates) || callOf[o.mailbox.ID] == c {
				c = &appendCall{step: step{bucket: bucket, script: appendScript}}
				latest[bucket], calls = c, append(calls, c)
			}
			if c.include(placed{from, o}); callOf != nil {
				callOf[o.mailbox.ID] = c
			}
		}
	}
	steps := make([]*step, len(calls))
	for i, c := range calls {
		c.encode()
		steps[i] = &c.step
	}
	if err := s.run(ctx, steps...); err != nil {
		return err
	}
	for _, c := range calls {
		f := fields{rest: bytesOf(c.answer)}
		for _, o := range c.orders {
			o.outcome = f.take(outcomeSize)
		}
		if f.short {
			return f.err()
		}
	}
	return nil
}

// appendCall is one bucket's work for lua/append.lua.
type appendCall struct {
	step
	orders []placed
	// blobs has the place of each in args, once they are encoded.
	blobs map[*blob]int
}

type placed struct {
	from *consignment
	*order
}

func (c *appendCall) hasRoom(templates []*template) bool {
	newBlob := func(t *template) bool {
		_, known := c.blobs[t.blob]
		return t.blob != nil && !known
	}
	return c.items < scriptItems && (c.bytes < scriptBytes || !slices.ContainsFunc(templates, newBlob))
}

func (c *appendCall) include(o placed) {
	c.orders = append(c.orders, o)
	c.items += 1 + len(o.templates)
	for _, t := range o.templates {
		if _, known := c.blobs[t.blob]; t.blob != nil && !known {
			if c.blobs == nil {
				c.blobs = map[*blob]int{}
			}
			c.blobs[t.blob] = 0
			c.bytes += len(t.blob.bodies)
		}
	}
}

func (c *appendCall) encode() {
	c.args = make([]string, 0, c.items+len(c.blobs)+1)
	for _, o := range c.orders {
		c.args = append(c.args, rueidis.BinaryString(o.mailbox.ID[:]))
	}
	for b := range c.blobs {
		c.args = append(c.args, b.bodies)
		c.blobs[b] = len(c.args)
	}
	plan := putCount(make([]byte, 0, 4+40*c.items), len(c.orders))
	for i, o := range c.orders {
		plan = putNumber(putMarkName(append(plan, byte(o.mailbox.Kind)), o.from.partition), o.from.millis)
		plan = putWide(putWide(plan, o.first), o.last)
		plan = putNumber(putNumber(plan, cmp.Or(o.capacity.Entries, math.MaxInt)), cmp.Or(o.capacity.Bytes, math.MaxInt64))
		plan = putCount(plan, len(o.templates))
		if i == 0 || !slices.Equal(o.templates, c.orders[i-1].templates) {
			for _, t := range o.templates {
				c.args = append(c.args, t.encoded)
			}
		}
		for j, t := range o.templates {
			plan = putCount(putCount(plan, len(c.args)-len(o.templates)+j+1), c.blobs[t.blob])
			plan = putCount(putCount(plan, t.entries), t.bytes)
		}
	}
	c.args = append(c.args, rueidis.BinaryString(plan))
}
