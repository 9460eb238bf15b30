package cluster

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/memory"
)

func TestANodeThatWasRemovedDoesNotConfirmItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, node := t.Context(), memory.New(memory.Faults{Lag: time.Second}).Open()
		t.Cleanup(node.Close)
		env := &Env{
			Seams: node.Seams(), Self: 1, Logger: slog.New(slog.DiscardHandler), Go: func(f func()) { go f() },
			Retry: func(_ context.Context, call func() error) error { return call() },
		}
		members := NewMembers(env, "a", time.Minute, nil, func() {})
		if err := errors.Join(members.Join(ctx, ctx), members.ConfirmSelf(ctx)); err != nil {
			t.Fatal(err)
		}
		if err := env.write(ctx, storage.Change{Space: storage.Members, Key: nodeKey(env.Self)}); err != nil {
			t.Fatal(err)
		}
		if err := members.ConfirmSelf(ctx); !errors.Is(err, storage.ErrFenced) {
			t.Errorf("got %v, want it fenced", err)
		}
		// No real node could have removed it so soon, which shows that it asks nobody.
		if err := members.ConfirmLease(ctx); err != nil {
			t.Errorf("just after a heartbeat: %v", err)
		}
		time.Sleep(time.Minute / 2)
		if err := members.ConfirmLease(ctx); !errors.Is(err, storage.ErrFenced) {
			t.Errorf("half a lease later: got %v, want it fenced", err)
		}
	})
}
