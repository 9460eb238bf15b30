package streams

import (
	"context"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/batch"
)

// appendWidth is wide, as appends that wait together share a request.
const appendWidth = 256

// Append implements storage.Store. It sets no Seq: only a reader can tell which
// entries are repeats.
func (s *Store) Append(ctx context.Context, partition int, now time.Time, additions []storage.Addition) error {
	storage.Unroll(additions)
	return batch.Append(additions, func(additions []storage.Addition) error {
		ends, epochs := make([]uint64, len(additions)), make([]storage.Addition, len(additions))
		err := inParallel(len(additions), appendWidth, func(i int) (err error) {
			a := &additions[i]
			epochs[i].Mailbox = readerBox(a.Mailbox.ID)
			if len(a.Entries) == 0 {
				ends[i], err = s.topics.End(ctx, topicName(a.Mailbox.ID))
			} else {
				ends[i], err = s.topics.Append(ctx, topicName(a.Mailbox.ID), encodeRecords(partition, now, a.Entries))
			}
			return err
		})
		if err != nil {
			return err
		}
		// Load raises the epoch and then looks for the end. Doing the opposite here
		// means that one of the two sees the other.
		if err := s.progress.Append(ctx, 0, now, epochs); err != nil {
			return err
		}
		for i := range additions {
			a := &additions[i]
			a.Start, a.End, a.Dropped, a.Epoch = seqAt(ends[i]), seqAt(ends[i]), 0, epochs[i].Epoch
		}
		return nil
	})
}
