package redis

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/redis/rueidis"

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
	var (
		cut    cutter
		latest [bucketCount]*appendCall
		calls  []*appendCall
	)
	for _, p := range todo {
		bucket, templates := bucketOf(p.Mailbox.ID), cut.cut(p.fresh)
		if latest[bucket] == nil || !latest[bucket].hasRoom(templates) {
			latest[bucket] = &appendCall{step: step{bucket: bucket, script: appendScript}}
			calls = append(calls, latest[bucket])
		}
		latest[bucket].include(p, templates)
	}
	steps := make([]*step, len(calls))
	for i, c := range calls {
		c.encode(partition, millis)
		steps[i] = &c.step
	}
	if err := s.run(ctx, steps...); err != nil {
		return nil, err
	}
	var untidy []storage.MailboxID
	for _, c := range calls {
		f := fields{rest: bytesOf(c.answer)}
		for _, p := range c.additions {
			f.byte() // the kind
			p.Epoch, p.Start, p.End, p.Dropped = f.wide(), f.number(), f.number(), f.count()
			mark := f.wide()
			if f.byte() != 0 {
				untidy = append(untidy, p.Mailbox.ID)
			}
			if f.short {
				return nil, f.err()
			}
			if rest := p.number(mark); len(rest) > 0 {
				left = append(left, pending{p.Addition, rest})
			}
		}
	}
	s.tidy(ctx, untidy...)
	return left, nil
}

// appendCall is one bucket's work for lua/append.lua.
type appendCall struct {
	step
	additions []pending
	templates [][]*template
	// blobs has the place of each in args, once they are encoded.
	blobs map[*blob]int
}

func (c *appendCall) hasRoom(templates []*template) bool {
	newBlob := func(t *template) bool {
		_, known := c.blobs[t.blob]
		return t.blob != nil && !known
	}
	return c.items < scriptItems && (c.bytes < scriptBytes || !slices.ContainsFunc(templates, newBlob))
}

func (c *appendCall) include(p pending, templates []*template) {
	c.additions, c.templates = append(c.additions, p), append(c.templates, templates)
	c.items += 1 + len(templates)
	for _, t := range templates {
		if _, known := c.blobs[t.blob]; t.blob != nil && !known {
			if c.blobs == nil {
				c.blobs = map[*blob]int{}
			}
			c.blobs[t.blob] = 0
			c.bytes += len(t.blob.bodies)
		}
	}
}

func (c *appendCall) encode(partition int, millis int64) {
	c.args = make([]string, 0, c.items+len(c.blobs)+1)
	for _, p := range c.additions {
		c.args = append(c.args, string(p.Mailbox.ID[:]))
	}
	for b := range c.blobs {
		c.args = append(c.args, b.bodies)
		c.blobs[b] = len(c.args)
	}
	plan := putNumber(putCount(putCount(make([]byte, 0, 16+40*c.items), len(c.additions)), partition), millis)
	for i, p := range c.additions {
		plan = putWide(putWide(append(plan, byte(p.Mailbox.Kind)), p.fresh[0].Position), p.fresh[len(p.fresh)-1].Position)
		templates := c.templates[i]
		plan = putCount(putNumber(putNumber(plan, cmp.Or(p.Capacity.Entries, math.MaxInt)), cmp.Or(p.Capacity.Bytes, math.MaxInt64)), len(templates))
		if i == 0 || !slices.Equal(templates, c.templates[i-1]) {
			for _, t := range templates {
				c.args = append(c.args, t.encoded)
			}
		}
		for j, t := range templates {
			plan = putCount(putCount(plan, len(c.args)-len(templates)+j+1), c.blobs[t.blob])
			plan = putCount(putCount(plan, t.entries), t.bytes)
		}
	}
	c.args = append(c.args, rueidis.BinaryString(plan))
}

// describe fills in the results of additions that have no entries.
func (s *Store) describe(ctx context.Context, additions []*storage.Addition) error {
	if len(additions) == 0 {
		return nil
	}
	steps := make([]*step, len(additions))
	for i, a := range additions {
		bucket := bucketOf(a.Mailbox.ID)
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
