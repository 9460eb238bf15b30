package redis

import (
	"context"

	"github.com/weirmq/weir/core/internal/storage"
)

// Delete implements storage.Store. A huge mailbox is emptied in one step, and
// goes after several more.
func (s *Store) Delete(ctx context.Context, mailbox storage.Mailbox) error {
	for {
		st := &step{bucket: bucketOf(mailbox.ID), script: deleteScript, args: []string{string(mailbox.ID[:])}}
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
	dropped, untidy, err := s.shed(ctx, mailbox, what)
	if untidy {
		s.tidy(ctx, mailbox)
	}
	return dropped, err
}

func (s *Store) shed(ctx context.Context, mailbox storage.Mailbox, what storage.Shedding) (dropped int, untidy bool, err error) {
	st := &step{bucket: bucketOf(mailbox.ID), script: shedScript, args: []string{
		string(mailbox.ID[:]), string(putNumber(putNumber(putNumber(nil, what.Before.UnixMilli()), what.DeliveredBytes), what.WaitingBytes)),
	}}
	if err := s.run(ctx, st); err != nil {
		return 0, false, err
	}
	f := fields{rest: bytesOf(st.answer)}
	return int(f.number()), f.byte() != 0, f.err()
}

// tidy deletes the runs that were too many for the script that removed their
// entries. If it fails, the mailbox's next change or the next List goes on.
func (s *Store) tidy(ctx context.Context, mailbox storage.Mailbox) {
	for untidy := true; untidy; {
		_, untidy, _ = s.shed(ctx, mailbox, storage.Shedding{})
	}
}
