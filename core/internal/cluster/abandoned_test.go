package cluster

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/memory"
	"github.com/weirmq/weir/internal/testrig/bubble"
)

type scanCounter struct {
	storage.Table
	scans int
}

func (c *scanCounter) Scan(ctx context.Context, space storage.Space, use func(storage.Iterator) error) error {
	c.scans++
	return c.Table.Scan(ctx, space, use)
}

func TestADeadNodesClientsAreFoundOnceAndVisitedUntilSeenTo(t *testing.T) { // Wills
	bubble.Test(t, func(t *testing.T) {
		const dead, clients = 99, 2*visitsAtOnce + 1
		ctx, node := t.Context(), memory.New(memory.Faults{}).Open()
		t.Cleanup(node.Close)
		env := &Env{
			Seams: node.Seams(), Self: 1, Logger: slog.New(slog.DiscardHandler), Go: func(f func()) { go f() },
			Retry: func(_ context.Context, call func() error) error { return call() },
		}
		table := &scanCounter{Table: env.Table}
		env.Table = table
		must := func(err error) {
			if err != nil {
				t.Fatal(err)
			}
		}
		var claims []storage.Change
		for i := range clients {
			claims = append(claims, storage.Change{Space: storage.Claims, Key: claimKey(fmt.Sprint(i), dead), Value: []byte{recordVersion}})
		}
		lead := storage.Change{Space: storage.Claims, Key: claimKey(LeadName(0), dead), Value: []byte{recordVersion}}
		must(env.write(ctx, append(claims, lead)...))
		members := NewMembers(env, "survivor", time.Minute, nil, func() {})
		members.SetWorking(true)
		must(members.Join(ctx, ctx))

		var mu sync.Mutex
		visits := map[string]int{}
		steward := &Steward{Env: env, Members: members, Limits: &limits.Limits{}, Partitions: 1, Now: time.Now}
		steward.Visit = func(clientID string, done func(bool)) {
			mu.Lock()
			defer mu.Unlock()
			visits[clientID]++
			// Client 0 is busy at first, and client 1 has connected elsewhere.
			if clientID == "1" {
				must(env.write(ctx, storage.Change{Space: storage.Claims, Key: claimKey(clientID, dead)}))
				must(env.CatchUp(ctx, storage.Claims))
			}
			go done(clientID != "1" && (clientID != "0" || visits[clientID] > 1))
		}
		must(steward.Start(ctx))
		time.Sleep(10 * lookEvery)
		synctest.Wait()
		if len(visits) != clients || visits["0"] != 2 || visits["1"] != 1 || visits["2"] != 1 || table.scans != 1 {
			t.Errorf("%d clients were visited, the first three %d, %d and %d times, after %d scans", len(visits), visits["0"], visits["1"], visits["2"], table.scans)
		}
		must(env.CatchUp(ctx, storage.Claims))
		if left, err := env.Table.Get(ctx, storage.Claims, lead.Key); left != nil || err != nil {
			t.Errorf("its claim to a partition is left: %v", err)
		}
	})
}
