package fleet

import (
	"context"
	"slices"
	"time"
)

// Strand keeps one client away. The other gets a part of what that one is owed, and
// so shows how far the broker has come. Both have mailboxes.
const stranded, witness = "overlapping", "away-1"

// Strand keeps a subscriber away until Recall, and returns once messages that were
// sent during the call wait for it in storage. If they are lost, a test of the
// checker has a loss that is certain, whatever the rest of the load did.
func (f *Fleet) Strand() error {
	c := f.client(stranded)
	c.barred.Store(true)
	if err := f.await(stranded+" has left", c.absent.Load); err != nil {
		return err
	}
	f.pace.leave(stranded)
	// Nothing later is delivered until what came before is in every mailbox.
	for range 2 {
		sent := f.pace.position()
		if err := f.await("messages wait for "+stranded, func() bool { return f.pace.passed(witness, sent) == len(sent) }); err != nil {
			return err
		}
	}
	return nil
}

// Recall returns once the stranded subscriber is back and has had a new message, so
// that no gap before that one can still be filled.
func (f *Fleet) Recall() error {
	f.pace.join(stranded)
	sent := f.pace.position()
	f.client(stranded).barred.Store(false)
	return f.await(stranded+" has caught up", func() bool { return f.pace.passed(stranded, sent) > 0 })
}

func (f *Fleet) client(name string) *client {
	return f.clients[slices.IndexFunc(f.clients, func(c *client) bool { return c.name == name })]
}

// mustLeave reports whether the client is barred, and has all its subscriptions.
func (c *client) mustLeave() bool { return c.barred.Load() && len(c.filters) == 0 && c.request == nil }

func (c *client) stayAway(ctx context.Context) {
	for c.mustLeave() && ctx.Err() == nil {
		c.absent.Store(true)
		<-time.After(c.tick())
	}
	c.absent.Store(false)
}
