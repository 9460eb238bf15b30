package redis

import (
	"context"
	"errors"

	"github.com/weirmq/weir/core/internal/storage"
)

// Delete implements storage.Store. A huge mailbox is emptied in one step, and
// goes after several more. One that is too damaged to find its entries goes without them.
func (s *Store) Delete(ctx context.Context, mailbox storage.Mailbox) error {
	bucket, id := s.bucketOf(mailbox.ID), string(mailbox.ID[:])
	err := s.delete(ctx, bucket, id)
	if errors.Is(err, storage.ErrCorrupt) {
		s.log.Error("deleting a damaged mailbox, whose messages may go on taking memory in Redis", "key", s.buckets[bucket].data, "error", err)
		return s.delete(ctx, bucket, id, "damaged")
	}
	return err
}

func (s *Store) delete(ctx context.Context, bucket int, args ...string) error {
	for {
		st := &step{bucket: bucket, script: deleteScript, args: args}
		if err := s.run(ctx, st); err != nil {
			return err
		}
		if f := (fields{rest: bytesOf(st.answer)}); f.byte() == 0 {
			return f.err()
		}
	}
}

// Shed implements storage.Store.
func (s *Store) Shed(ctx context.Context, mailbox storage.Mailbox, what storage.Shedding) (int, error) {
	st := s.shedStep(mailbox.ID, what)
	if err := s.run(ctx, st); err != nil {
		return 0, err
	}
	dropped, untidy := shedAnswer(st)
	if untidy {
		s.tidy(ctx, mailbox.ID)
	}
	return dropped, nil
}

func (s *Store) shedStep(id storage.MailboxID, what storage.Shedding) *step {
	return &step{bucket: s.bucketOf(id), script: shedScript, items: 8, args: []string{
		string(id[:]), string(putNumber(putNumber(putNumber(nil, what.Before.UnixMilli()), what.DeliveredBytes), what.WaitingBytes)),
	}}
}

func shedAnswer(st *step) (dropped int, untidy bool) {
	f := fields{rest: bytesOf(st.answer)}
	return int(f.number()), f.byte() != 0
}

// tidy deletes the runs that were too many for the script that removed their
// entries. If it fails, a mailbox's next change or the next List goes on.
func (s *Store) tidy(ctx context.Context, ids ...storage.MailboxID) {
	for len(ids) > 0 {
		steps := make([]*step, len(ids))
		for i, id := range ids {
			steps[i] = s.shedStep(id, storage.Shedding{})
		}
		if s.run(ctx, steps...) != nil {
			return
		}
		var left []storage.MailboxID
		for i, st := range steps {
			if _, untidy := shedAnswer(st); untidy {
				left = append(left, ids[i])
			}
		}
		ids = left
	}
}
