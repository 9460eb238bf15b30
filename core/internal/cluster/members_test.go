package cluster

import (
	"context"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/memory"
	"github.com/weirmq/weir/internal/testrig/bubble"
)

func newMembersOn(t *testing.T, cluster *memory.Cluster) *Members {
	node := cluster.Open()
	t.Cleanup(node.Close)
	env := &Env{
		Seams: node.Seams(), Self: node.Seams().Shared.Writer(), Logger: slog.New(slog.DiscardHandler), Go: func(f func()) { go f() },
		Retry: func(_ context.Context, call func() error) error { return call() },
	}
	return NewMembers(env, "a", time.Minute, nil, func() {})
}

func TestANodeThatWasRemovedDoesNotConfirmItself(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		ctx, members := t.Context(), newMembersOn(t, memory.New(memory.Faults{Lag: time.Second}))
		env := members.env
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

func TestABurialOutlastsTheLastHeartbeat(t *testing.T) {
	for name, silence := range map[string]time.Duration{"it woke just before the fence": 0, "it stayed silent": time.Minute} {
		t.Run(name, func(t *testing.T) {
			bubble.Test(t, func(t *testing.T) {
				ctx, cluster := t.Context(), memory.New(memory.Faults{Lag: time.Second})
				burier, buried := newMembersOn(t, cluster), newMembersOn(t, cluster)
				if err := errors.Join(burier.Join(ctx, ctx), buried.Join(ctx, ctx)); err != nil {
					t.Fatal(err)
				}
				time.Sleep(silence)
				began := time.Now()
				burier.bury(ctx, buried.env.Self, "a")
				if took := time.Since(began); silence > 0 && took > 5*time.Second {
					t.Errorf("the burial took %v", took)
				}
				if err := buried.ConfirmLease(ctx); !errors.Is(err, storage.ErrFenced) {
					t.Errorf("got %v, want it fenced", err)
				}
			})
		})
	}
}
