package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

// storeCallsAtOnce lets a Store across a network pipeline them.
const storeCallsAtOnce = 64

// storeCall is a Save, if progress is set, or some other work on the Store.
type storeCall struct {
	progress *storage.Progress
	durable  bool
	// saved answers a Save, with damage if its mailbox has any.
	saved  func(error)
	damage error

	work   func()
	answer func()
}

func (c storeCall) finish() {
	if c.saved != nil {
		c.saved(c.damage)
	} else if c.answer != nil {
		c.answer()
	}
}

// Save implements stream.Store.
func (s *shard) Save(progress storage.Progress, durable bool, done func(error)) {
	s.stores.stage(storeCall{progress: &progress, durable: durable, saved: done})
}

// Load implements stream.Store.
func (s *shard) Load(mailbox storage.Mailbox, epoch uint64, done func(storage.Contents, error)) {
	var (
		e        = s.engine
		contents storage.Contents
		err      error
	)
	load := func() (err error) {
		contents, err = e.config.Seams.Store.Load(e.ctx, mailbox, epoch)
		return err
	}
	s.stores.stage(storeCall{
		work:   func() { err = e.retryRead(e.ctx, theStore, load) },
		answer: func() { done(contents, err) },
	})
}

// Read implements stream.Store.
func (s *shard) Read(mailbox storage.Mailbox, from uint64, maxEntries, maxBytes int, done func([]storage.Entry, uint64, error)) {
	var (
		e       = s.engine
		entries []storage.Entry
		next    uint64
		err     error
	)
	read := func() (err error) {
		entries, next, err = e.config.Seams.Store.Read(e.ctx, mailbox, from, maxEntries, maxBytes)
		return err
	}
	s.backlogs.stage(storeCall{
		work:   func() { err = e.retryRead(e.ctx, theStore, read) },
		answer: func() { done(entries, next, err) },
	})
}

// Delete implements stream.Store.
func (s *shard) Delete(mailbox storage.Mailbox, name string) {
	s.After(func() { s.deletions.stage(storeCall{work: func() { s.engine.deleteMailbox(mailbox, name) }}) })
}

// After implements stream.Store.
func (s *shard) After(done func()) { s.stores.stage(storeCall{answer: done}) }

// callStore makes a batch's saves first, with one sync for all that need one.
func (s *shard) callStore(calls []storeCall) error {
	e := s.engine
	lazy, durable := mergeSaves(calls)
	damaged := func(mailbox storage.MailboxID, damage error) {
		for i, c := range calls {
			if c.progress != nil && c.progress.Mailbox.ID == mailbox {
				calls[i].damage = damage
			}
		}
	}
	for i, saves := range [][]storage.Progress{lazy, durable} {
		if err := e.saveAroundDamage(saves, i == 1, damaged); err != nil {
			return err
		}
	}
	work := slices.DeleteFunc(slices.Clone(calls), func(c storeCall) bool { return c.work == nil })
	for part := range slices.Chunk(work, storeCallsAtOnce) {
		if e.ctx.Err() == nil {
			_ = flow.Each(len(part), func(i int) error { part[i].work(); return nil })
		}
	}
	return e.ctx.Err()
}

// mergeSaves leaves one Progress for each mailbox. A failed Save is repeated
// whole, and an older Progress that is saved again would end the flights of a
// newer one for good.
func mergeSaves(calls []storeCall) (lazy, durable []storage.Progress) {
	var merged []storeCall
	places := map[storage.MailboxID]int{}
	for _, c := range calls {
		if c.progress == nil {
			continue
		}
		if i, again := places[c.progress.Mailbox.ID]; again {
			c.progress.Hold = slices.Concat(merged[i].progress.Hold, c.progress.Hold)
			merged[i].progress, merged[i].durable = c.progress, c.durable || merged[i].durable
		} else {
			places[c.progress.Mailbox.ID], merged = len(merged), append(merged, c)
		}
	}
	for _, c := range merged {
		if c.durable {
			durable = append(durable, *c.progress)
		} else {
			lazy = append(lazy, *c.progress)
		}
	}
	return lazy, durable
}

// saveAroundDamage keeps a damaged mailbox, which fails every Save that it is in,
// from holding up the others.
func (e *Engine) saveAroundDamage(saves []storage.Progress, durable bool, damaged func(storage.MailboxID, error)) error {
	if len(saves) == 0 {
		return nil
	}
	err := e.retryUnless(e.ctx, theStore, storage.ErrCorrupt, func() error { return e.save(e.ctx, saves, durable) })
	if !errors.Is(err, storage.ErrCorrupt) {
		return err
	}
	if len(saves) == 1 {
		e.log.Error("a damaged mailbox cannot be saved", "mailbox", saves[0].Mailbox.ID, "error", err)
		damaged(saves[0].Mailbox.ID, err)
		return nil
	}
	half := len(saves) / 2
	if err := e.saveAroundDamage(saves[:half], durable, damaged); err != nil {
		return err
	}
	return e.saveAroundDamage(saves[half:], durable, damaged)
}

// save fails for good if another node has loaded one of the mailboxes, which it
// does only after this one has let go or been declared dead.
func (e *Engine) save(ctx context.Context, saves []storage.Progress, durable bool) error {
	err := e.config.Seams.Store.Save(ctx, saves, durable)
	if err == nil && slices.ContainsFunc(saves, func(p storage.Progress) bool { return p.Fenced }) {
		return fmt.Errorf("another node reads one of its mailboxes: %w", storage.ErrFenced)
	}
	return err
}

// deleteMailbox removes the mailbox of an ended session or group, and counts
// what was left in it.
func (e *Engine) deleteMailbox(mailbox storage.Mailbox, name string) {
	store := e.config.Seams.Store
	// The count is only a report, so a mailbox that cannot be read still goes.
	contents, _ := store.Load(e.ctx, mailbox, 0)
	waiting, _ := store.Shed(e.ctx, mailbox, storage.Shedding{WaitingBytes: math.MaxInt64})
	if err := e.retryRead(e.ctx, theStore, func() error { return store.Delete(e.ctx, mailbox) }); err != nil && e.ctx.Err() == nil {
		e.log.Error("a mailbox cannot be deleted", "client_id", name, "error", err)
	}
	e.emitDrop(name, control.SubscriptionEnded, "", waiting+len(contents.Kept))
}
