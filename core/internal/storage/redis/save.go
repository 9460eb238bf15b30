package redis

import (
	"context"

	"github.com/redis/rueidis"

	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/batch"
)

// The bits of lua/save.lua's answer for a mailbox.
const (
	savedFenced = 1 << iota
	savedUntidy
)

// Save implements storage.Store. Every Save is durable.
func (s *Store) Save(ctx context.Context, progress []storage.Progress, _ bool) error {
	return batch.Save(progress, func(progress []storage.Progress) error { return s.save(ctx, progress) })
}

func (s *Store) save(ctx context.Context, progress []storage.Progress) error {
	var (
		latest = make([]*saveCall, len(s.buckets))
		calls  []*saveCall
	)
	for i := range progress {
		p := &progress[i]
		bucket := s.bucketOf(p.Mailbox.ID)
		c := latest[bucket]
		if c == nil || c.items >= scriptItems || c.bytes >= scriptBytes {
			c = &saveCall{step: step{bucket: bucket, script: saveScript}}
			latest[bucket], calls = c, append(calls, c)
		}
		c.progress, c.items = append(c.progress, p), c.items+2+len(p.Keep)
		for j := range p.Hold {
			c.bytes += len(p.Hold[j].Body)
		}
	}
	steps, turn := make([]*step, len(calls)), s.turns.Add(1)
	for i, c := range calls {
		c.encode(s.saver, turn)
		steps[i] = &c.step
	}
	if err := s.run(ctx, steps...); err != nil {
		return err
	}
	var untidy []storage.MailboxID
	for _, c := range calls {
		f := fields{rest: bytesOf(c.answer)}
		for _, p := range c.progress {
			outcome := f.byte()
			if f.short {
				return f.err()
			}
			if p.Fenced = outcome&savedFenced != 0; outcome&savedUntidy != 0 {
				untidy = append(untidy, p.Mailbox.ID)
			}
		}
	}
	s.tidy(ctx, untidy...)
	return nil
}

// saveCall is one bucket's work for lua/save.lua.
type saveCall struct {
	step
	progress []*storage.Progress
}

func (c *saveCall) encode(saver, turn uint64) {
	count := len(c.progress)
	c.args = make([]string, 2*count, 2*count+1)
	var ranges, held []byte
	for i, p := range c.progress {
		ranges, held = c.encodeKeep(p, ranges[:0], held[:0])
		data := make([]byte, 0, 32+len(ranges)+len(held)+len(p.State))
		data = putNumber(putWide(append(data, byte(p.Mailbox.Kind)), p.Epoch), p.Next)
		for _, part := range [][]byte{ranges, held, p.State} {
			data = append(putCount(data, len(part)), part...)
		}
		c.args[i], c.args[count+i] = string(p.Mailbox.ID[:]), rueidis.BinaryString(data)
	}
	c.args = append(c.args, string(putNumber(putNumber(putCount(nil, count), saver), turn)))
}

// encodeKeep sorts Keep into ranges of Seqs and held entries. Each of those names
// the argument that has its contents, if they are new.
func (c *saveCall) encodeKeep(p *storage.Progress, ranges, held []byte) (_, _ []byte) {
	var hold map[uint64]*storage.Entry
	if len(p.Hold) > 0 {
		hold = make(map[uint64]*storage.Entry, len(p.Hold))
		for i := range p.Hold {
			hold[p.Hold[i].Seq] = &p.Hold[i]
		}
	}
	var last uint64
	for _, seq := range p.Keep {
		switch {
		case seq <= last:
			continue
		case seq >= storage.FirstHeld:
			argument := 0
			if entry := hold[seq]; entry != nil {
				c.args = append(c.args, rueidis.BinaryString(append(pack.Bytes(nil, entry.Tag), entry.Body...)))
				argument = len(c.args)
			}
			held = putCount(putWide(held, seq), argument)
		case seq == last+1 && len(ranges) > 0:
			ranges = putNumber(ranges[:len(ranges)-8], seq+1)
		default:
			ranges = putNumber(putNumber(ranges, seq), seq+1)
		}
		last = seq
	}
	return ranges, held
}
