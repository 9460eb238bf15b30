package memory

import (
	"bytes"
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
)

// store loses nothing that it has confirmed, like a Redis that syncs every write.
type store struct{ *Node }

func number(m storage.Mailbox) uint64 { return binary.BigEndian.Uint64(m.ID[8:]) }

// box returns a mailbox, which is kept only if it is about to be written.
func (c *Cluster) box(m storage.Mailbox, writing bool) *box {
	b := c.boxes[m]
	if b == nil {
		if b = newBox(m.Kind); writing {
			c.boxes[m] = b
		}
	}
	return b
}

func (s store) Append(ctx context.Context, partition int, now time.Time, additions []storage.Addition) error {
	storage.Unroll(additions)
	own := slices.Clone(additions)
	for i := range own {
		own[i].Entries = slices.Clone(own[i].Entries)
	}
	err := s.write(ctx, Redis, "add", uint64(partition), len(own), func(parts int) error {
		for i := range parts {
			s.cluster.box(own[i].Mailbox, true).add(partition, now, &own[i])
		}
		return nil
	})
	if err != nil {
		return err
	}
	for i, result := range own {
		a := &additions[i]
		a.Start, a.End, a.Dropped, a.Epoch = result.End, result.End, result.Dropped, result.Epoch
		if !s.dice("number", number(a.Mailbox)).chance("", s.cluster.faults.Unnumbered) {
			a.Start = result.Start
			copy(a.Entries, result.Entries)
		}
	}
	return nil
}

func (s store) Load(ctx context.Context, m storage.Mailbox, epoch uint64) (storage.Contents, error) {
	var contents storage.Contents
	err := s.write(ctx, Redis, "load", number(m), 1, func(int) error {
		b := s.cluster.box(m, epoch > 0)
		b.epoch = max(b.epoch, epoch)
		contents = storage.Contents{Next: b.next, State: b.state, Kept: slices.Clone(b.kept), End: b.end}
		return nil
	})
	if err != nil {
		return storage.Contents{}, err
	}
	return contents, nil
}

func (s store) Read(ctx context.Context, m storage.Mailbox, from uint64, maxEntries, maxBytes int) (entries []storage.Entry, next uint64, err error) {
	err = s.read(ctx, Redis, "fetch", number(m), func() error {
		entries, next = s.cluster.box(m, false).read(from, maxEntries, maxBytes)
		return nil
	})
	return entries, next, err
}

func (s store) Save(ctx context.Context, progress []storage.Progress, _ bool) error {
	if len(progress) == 0 {
		return ctx.Err()
	}
	own := slices.Clone(progress)
	err := s.write(ctx, Redis, "save", number(own[0].Mailbox), len(own), func(parts int) error {
		before := map[storage.Mailbox][]storage.Entry{} // each mailbox has all of its part, or none
		for _, p := range own[:parts] {
			before[p.Mailbox] = s.cluster.box(p.Mailbox, true).kept
		}
		for i, p := range own {
			if kept, reached := before[p.Mailbox]; reached {
				s.cluster.boxes[p.Mailbox].save(&own[i], kept)
			}
		}
		return nil
	})
	if err == nil {
		copy(progress, own)
	}
	return err
}

func (s store) Delete(ctx context.Context, m storage.Mailbox) error {
	return s.write(ctx, Redis, "delete", number(m), 1, func(int) error {
		delete(s.cluster.boxes, m)
		return nil
	})
}

func (s store) Sync(ctx context.Context) error { return s.Awake.Await(ctx) }

func (s store) Size(ctx context.Context) (size int64, err error) {
	err = s.read(ctx, Redis, "size", 0, func() error {
		for _, b := range s.cluster.boxes {
			u := b.usage()
			size += u.WaitingBytes + u.DeliveredBytes
			for _, e := range b.kept {
				size += int64(len(e.Body))
			}
		}
		return nil
	})
	return size, err
}

func (s store) List(ctx context.Context) (usages []storage.Usage, err error) {
	err = s.read(ctx, Redis, "list", 0, func() error {
		usages = s.cluster.usages()
		return nil
	})
	return usages, err
}

func (s store) Measure(ctx context.Context, m storage.Mailbox) (usage storage.Usage, err error) {
	err = s.read(ctx, Redis, "measure", number(m), func() error {
		usage = s.cluster.box(m, false).usage()
		return nil
	})
	return usage, err
}

// Mailboxes returns the usage of every mailbox.
func (c *Cluster) Mailboxes() []storage.Usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.usages()
}

func (c *Cluster) usages() (usages []storage.Usage) {
	for m, b := range c.boxes {
		u := b.usage()
		u.Mailbox = m
		usages = append(usages, u)
	}
	slices.SortFunc(usages, func(a, b storage.Usage) int { return bytes.Compare(a.Mailbox.ID[:], b.Mailbox.ID[:]) })
	return usages
}

func (s store) Shed(ctx context.Context, m storage.Mailbox, what storage.Shedding) (int, error) {
	var dropped int
	err := s.write(ctx, Redis, "shed", number(m), 1, func(int) error {
		dropped = s.cluster.box(m, false).shed(what)
		return nil
	})
	if err != nil {
		return 0, err
	}
	return dropped, nil
}
