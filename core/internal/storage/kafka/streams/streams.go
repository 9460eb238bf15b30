// Package streams keeps each mailbox of kind Stream in a topic of its own, and
// what has to change in place in another Store.
//
// Dispatchers append without knowing of each other, so a topic may hold an entry
// twice. Whoever reads it drops the repeats, and for that starts from a place:
// a Seq with the marks that all entries before it have left. Two places are
// stored, the reader's and the floor, below which all has been shed.
package streams

import (
	"context"
	"encoding/hex"
	"errors"
	"log/slog"
	"strings"
	"sync"

	"github.com/weirmq/weir/core/internal/storage"
)

// Topics are logs of one partition. One that is missing reads as empty.
type Topics interface {
	// Append creates the topic if it is missing, and returns an offset beyond the records.
	Append(ctx context.Context, name string, records [][]byte) (end uint64, err error)
	// Fetch returns at once. Records that are gone give a *storage.LostError.
	Fetch(ctx context.Context, name string, from uint64, maxBytes int) (Fetched, error)
	// End is beyond every record whose Append has returned.
	End(ctx context.Context, name string) (uint64, error)
	Trim(ctx context.Context, name string, before uint64) error
	Remove(ctx context.Context, name string) error
	// Names may include those of other logs.
	Names(ctx context.Context) ([]string, error)
}

// Fetched is a stretch of a topic.
type Fetched struct {
	Records []storage.Record
	// Next is the offset to fetch next. End is about where the topic ends, and may be too low.
	Next, End uint64
}

// Store implements storage.Store for mailboxes of kind Stream.
type Store struct {
	topics   Topics
	progress storage.Store
	log      *slog.Logger
	readers  readers
	gauges   gauges
}

// New returns a Store that takes all of progress for itself.
func New(topics Topics, progress storage.Store, log *slog.Logger) *Store {
	s := &Store{topics: topics, progress: progress, log: log}
	s.readers.all, s.gauges.all, s.gauges.gate = map[storage.MailboxID]*reader{}, map[storage.MailboxID]*gauge{}, newGate()
	return s
}

// Sync implements storage.Store.
func (s *Store) Sync(ctx context.Context) error {
	s.readers.evict()
	return s.progress.Sync(ctx)
}

// Delete implements storage.Store. The topic goes first, so that a Delete that
// is cut short never leaves entries without the progress through them.
func (s *Store) Delete(ctx context.Context, mailbox storage.Mailbox) error {
	return s.withReader(ctx, mailbox.ID, func(r *reader) error {
		r.forget()
		defer s.gauges.note(&s.gauges.deleted, mailbox.ID)
		if err := s.topics.Remove(ctx, topicName(mailbox.ID)); err != nil {
			return err
		}
		return errors.Join(s.progress.Delete(ctx, floorBox(mailbox.ID)), s.progress.Delete(ctx, readerBox(mailbox.ID)))
	})
}

// TopicPrefix starts the name of every stream.
const TopicPrefix = "stream-"

func topicName(id storage.MailboxID) string { return TopicPrefix + hex.EncodeToString(id[:]) }

// stored returns the streams that have a topic.
func (s *Store) stored(ctx context.Context) (ids []storage.MailboxID, err error) {
	names, err := s.topics.Names(ctx)
	for _, name := range names {
		digits, ours := strings.CutPrefix(name, TopicPrefix)
		if id, err := hex.DecodeString(digits); ours && err == nil && len(id) == len(storage.MailboxID{}) {
			ids = append(ids, storage.MailboxID(id))
		}
	}
	return ids, err
}

// inParallel does count jobs, up to width at once, and returns the first error.
// It lets those finish that have begun.
func inParallel(count, width int, job func(i int) error) error {
	if count == 1 {
		return job(0)
	}
	var (
		workers sync.WaitGroup
		mu      sync.Mutex
		begun   int
		first   error
	)
	next := func(err error) (i int, ok bool) {
		mu.Lock()
		defer mu.Unlock()
		if first == nil {
			first = err
		}
		begun++
		return begun - 1, begun <= count && first == nil
	}
	for range min(count, width) {
		workers.Go(func() {
			for i, ok := next(nil); ok; {
				i, ok = next(job(i))
			}
		})
	}
	workers.Wait()
	return first
}

// gate is a lock that can be waited for with a context.
type gate chan struct{}

func newGate() gate { return make(gate, 1) }

func (g gate) pass(ctx context.Context, use func() error) error {
	select {
	case g <- struct{}{}:
		defer func() { <-g }()
		return use()
	case <-ctx.Done():
		return ctx.Err()
	}
}
