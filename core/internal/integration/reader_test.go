package integration

import (
	"context"
	"errors"
	"testing"

	"github.com/weirmq/weir/core/internal/storage"
)

// deadNode is an Engine that has been declared dead, on a Store that still answers.
type deadNode struct{ Engine }

func (deadNode) OnStore(_ context.Context, call func() error) error { return call() }
func (deadNode) ConfirmLease(context.Context) error                 { return storage.ErrFenced }

// overtakenStore has a successor's entries in flight, up to the Seq 9.
type overtakenStore struct{ storage.Store }

func (overtakenStore) Read(context.Context, storage.Mailbox, uint64, int, int) ([]storage.Entry, uint64, error) {
	return []storage.Entry{{Seq: 10}}, 11, nil
}

func TestADeadNodeTakesNothingThatItReadsForASink(t *testing.T) { // Ordered
	m := New(t.Context(), Config{Engine: deadNode{}, Seams: storage.Seams{Store: overtakenStore{}}})
	r := &reader{courier: courier{Manager: m, window: newWindow()}, next: 5}
	if err := r.fill(t.Context(), leastRead); !errors.Is(err, storage.ErrFenced) || r.next != 5 || len(r.window.items) > 0 {
		t.Errorf("got %v, at %d with %d items", err, r.next, len(r.window.items))
	}
}
