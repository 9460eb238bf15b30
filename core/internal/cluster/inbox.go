package cluster

import (
	"cmp"
	"context"
	"errors"

	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
)

const inboxReadBytes = 1 << 20

// inbox is the receiving end of the Post.
type inbox struct {
	log storage.Partition
	// read is the offset up to which letters have been handed on.
	read    flow.Watermark
	senders map[uint64]*sender
}

type sender struct {
	serial uint64
	// partial has the fragments so far of a letter that has more.
	partial []byte
}

// Start opens this node's inbox and reads it.
func (p *Post) Start(ctx context.Context) error {
	partitions, err := p.env.Log.Open(ctx, inboxName(p.env.Self), 1)
	if err != nil {
		return err
	}
	p.inbox.log, p.inbox.senders = partitions[0], map[uint64]*sender{}
	p.env.Go(func() {
		for p.readNext(p.life) == nil {
		}
	})
	p.env.Go(func() {
		p.own.Run(p.life, func(letters []*Letter) (err error) {
			for _, letter := range letters {
				err = errors.Join(err, p.receive(p.life, letter))
			}
			p.ownRead.Raise(p.ownRead.Load() + uint64(len(letters)))
			return err
		})
	})
	return nil
}

func (p *Post) readNext(ctx context.Context) error {
	var (
		in      = &p.inbox
		records []storage.Record
		next    uint64
		lost    *storage.LostError
		read    = storage.Attempts(in.log)
	)
	err := p.env.Retry(ctx, func() (err error) {
		records, next, err = read(ctx, in.read.Load(), inboxReadBytes)
		if errors.As(err, &lost) {
			// Letters are missing, so this node's clients would have silent gaps.
			return errors.Join(storage.ErrFenced, err)
		}
		return err
	})
	for _, record := range records {
		letter, unreadable := in.open(record.Data)
		if unreadable != nil {
			p.env.Logger.Error("passing over a record of the inbox that cannot be read", "offset", record.Offset, "error", unreadable)
		} else if letter != nil && err == nil {
			err = p.receive(ctx, letter)
		}
	}
	if err == nil {
		in.read.Raise(next)
	}
	return err
}

// open takes a fragment, and returns the letter that it completes, if any.
func (in *inbox) open(fragment []byte) (*Letter, error) {
	r := pack.ReadVersion(fragment, recordVersion)
	node, serial, more, data := r.Number(), r.Number(), r.Flag(), r.Rest()
	if r.Err() != nil {
		return nil, r.Err()
	}
	from := in.senders[node]
	if from == nil {
		from = &sender{}
		in.senders[node] = from
	}
	if serial <= from.serial { // an append that was made twice
		return nil, nil
	}
	from.serial = serial
	if more || from.partial != nil {
		data = append(from.partial, data...)
	}
	if from.partial = nil; more {
		from.partial = data
		return nil, nil
	}
	return decodeLetter(data)
}

// Drain returns once every letter that is in the inbox, or that this node has sent
// to itself, has been handed on.
func (p *Post) Drain(ctx context.Context) error {
	var end uint64
	err := p.env.Retry(ctx, func() (err error) {
		end, err = p.inbox.log.End(ctx)
		return err
	})
	if err != nil {
		return err
	}
	return cmp.Or(p.inbox.read.Await(ctx, end), p.ownRead.Await(ctx, p.ownSent.Load()))
}

// Trim lets go of what has been read.
func (p *Post) Trim(ctx context.Context) error { return p.inbox.log.Trim(ctx, p.inbox.read.Load()) }

// RemoveOwn deletes this node's inbox, once it has left and stopped reading.
func (p *Post) RemoveOwn(ctx context.Context) error {
	return p.env.Log.Remove(ctx, inboxName(p.env.Self))
}
