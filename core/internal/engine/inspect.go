package engine

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

const (
	// measureTime is how long an answer waits for the size of a backlog, before it
	// does without.
	measureTime = 2 * time.Second
	// A peek reads this much from the Store at a time, and this often.
	peekReadBytes = 1 << 20
	peekReads     = 32
	// inFlightCursor starts a cursor that is among the messages in flight.
	inFlightCursor = "f"
)

// DescribeSession implements control.Sessions.
func (e *Engine) DescribeSession(ctx context.Context, from control.Source, clientID string) (detail *control.SessionDetail, err error) {
	err = e.serve(ctx, func(ctx context.Context) error {
		var mailbox storage.Mailbox
		if detail, mailbox, err = e.find(ctx, from, clientID); detail == nil || !detail.Persistent {
			return err
		}
		ctx, cancel := context.WithTimeout(ctx, measureTime)
		defer cancel()
		if from == control.Stored {
			contents, _ := e.config.Seams.Store.Load(ctx, mailbox, 0) // a failure leaves out the backlog too
			detail.InFlight = len(contents.Kept)
		} else {
			_ = e.saveProgress(ctx, clientID)
		}
		detail.Backlog = e.measure(ctx, mailbox)
		return nil
	})
	if detail != nil {
		e.dateSession(detail)
	}
	return detail, err
}

func (e *Engine) find(ctx context.Context, from control.Source, clientID string) (*control.SessionDetail, storage.Mailbox, error) {
	if from == control.Stored {
		archive, err := e.openArchive(ctx, clientID)
		if archive == nil {
			return nil, storage.Mailbox{}, err
		}
		return archive.Detail(&e.node.Limits), archive.Mailbox(), nil
	}
	var (
		detail *control.SessionDetail
		self   *dispatch.Destination
	)
	err := e.onHub(ctx, clientID, func(s *shard, done func(error)) {
		detail, self = s.hub.Inspect(clientID)
		done(nil)
	})
	if err != nil || detail == nil {
		return nil, storage.Mailbox{}, err
	}
	return detail, self.Mailbox, nil
}

// saveProgress keeps what a client has just been sent from being counted as waiting.
func (e *Engine) saveProgress(ctx context.Context, clientID string) error {
	return e.onHub(ctx, clientID, func(s *shard, done func(error)) {
		s.After(func() { // a save that is under way would put off the next
			s.desk.SaveAll()
			s.After(func() { done(nil) })
		})
	})
}

// measure returns nil if the Store does not answer.
func (e *Engine) measure(ctx context.Context, mailbox storage.Mailbox) *control.Backlog {
	usage, err := e.config.Seams.Store.Measure(ctx, mailbox)
	if err != nil {
		return nil
	}
	return &control.Backlog{Messages: int64(usage.Waiting), Bytes: usage.WaitingBytes, DeliveredBytes: usage.DeliveredBytes}
}

// PeekBacklog implements control.Sessions.
func (e *Engine) PeekBacklog(ctx context.Context, from control.Source, peek control.Peek) (page *control.BacklogPage, err error) {
	digits, inFlight := strings.CutPrefix(cmp.Or(peek.Cursor, inFlightCursor+"0"), inFlightCursor)
	place, err := strconv.ParseUint(digits, 10, 64)
	if err != nil {
		return nil, control.Refusal("the cursor is not one that this list has given")
	}
	err = e.serve(ctx, func(ctx context.Context) error {
		detail, mailbox, err := e.find(ctx, from, peek.ClientID)
		switch {
		case detail == nil:
		case !detail.Persistent:
			page, err = e.peekQueue(ctx, peek, place)
		case from == control.Live:
			err = e.saveProgress(ctx, peek.ClientID)
		}
		if err == nil && detail != nil && detail.Persistent {
			page, err = e.peekMailbox(ctx, mailbox, peek, place, inFlight)
		}
		return err
	})
	if page != nil {
		e.dateBacklog(page)
	}
	return page, err
}

func (e *Engine) peekQueue(ctx context.Context, peek control.Peek, from uint64) (*control.BacklogPage, error) {
	var page *control.BacklogPage
	err := e.onHub(ctx, peek.ClientID, func(s *shard, done func(error)) {
		var err error
		page, err = s.hub.PeekQueue(peek, from)
		done(err)
	})
	if err != nil && !errors.Is(err, session.ErrNotConnected) {
		return nil, err
	}
	return page, nil
}

// peekMailbox starts among the messages in flight, or else among those that wait.
// It loads with no epoch, which fences off no reader.
func (e *Engine) peekMailbox(ctx context.Context, mailbox storage.Mailbox, peek control.Peek, from uint64, inFlight bool) (*control.BacklogPage, error) {
	store, page := e.config.Seams.Store, &session.Peeking{Peek: peek}
	add := func(entries []storage.Entry, cursor string) error {
		for _, entry := range entries {
			switch {
			case entry.Seq < from:
			case page.Full():
				page.Next = cursor + strconv.FormatUint(entry.Seq, 10)
				return nil
			default:
				if err := page.Add(entry.Body, dispatch.Tag(entry.Tag), cursor == inFlightCursor); err != nil {
					return err
				}
			}
		}
		return nil
	}
	contents, err := store.Load(ctx, mailbox, 0)
	if err == nil && inFlight {
		err = add(contents.Kept, inFlightCursor)
		from = 0
	}
	from = max(from, contents.Next)
	for reads := 0; err == nil && page.Next == ""; reads++ {
		entries, next, err := store.Read(ctx, mailbox, from, peek.Limit+1-len(page.Messages), peekReadBytes)
		if err != nil || len(entries) == 0 {
			return &page.BacklogPage, err
		}
		if err := add(entries, ""); err != nil {
			return nil, err
		}
		if from = next; reads == peekReads {
			page.Next = cmp.Or(page.Next, strconv.FormatUint(next, 10))
		}
	}
	return &page.BacklogPage, err
}
