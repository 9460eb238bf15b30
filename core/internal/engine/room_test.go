package engine

import (
	"encoding/binary"
	"log/slog"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/memory"
	"github.com/weirmq/weir/internal/testrig/bubble"
)

func TestOnlyLiveNodesFillACluster(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		servers := memory.New(memory.Faults{})
		open := func() storage.Seams {
			opened := servers.Open()
			t.Cleanup(opened.Close)
			return opened.Seams()
		}
		join := func() error {
			e, err := Start(t.Context(), Config{
				Seams: open(), Gate: access.NewGate(access.Config{}, nil), Partitions: 1, Shards: 1, OpenFiles: math.MaxInt32,
				Logger: slog.New(slog.DiscardHandler),
			})
			if err == nil {
				t.Cleanup(e.Abort)
			}
			return err
		}

		// 255 nodes are nothing but heartbeats.
		var beats []storage.Change
		for range 255 {
			key := binary.BigEndian.AppendUint64(nil, open().Shared.Writer())
			beats = append(beats, storage.Change{Space: storage.Members, Key: string(key), Value: []byte{1, 0, 0}})
		}
		table, crash := open().Table, make(chan struct{})
		go func() {
			for {
				if err := table.Write(t.Context(), beats); err != nil {
					t.Error(err)
				}
				select {
				case <-time.After(time.Second):
				case <-crash:
					return
				}
			}
		}()
		synctest.Wait()

		if err := join(); err != nil {
			t.Errorf("node 256: %v", err)
		}
		if err := join(); err == nil || !strings.Contains(err.Error(), "full, at 256 nodes") {
			t.Errorf("node 257: %v", err)
		}
		close(crash)
		if err := join(); err != nil {
			t.Errorf("after the others have crashed: %v", err)
		}
	})
}
