package cli

import (
	"log/slog"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/bubble"
)

// emptyingNode loses its clients at the rate that it is given, but for the stuck ones.
type emptyingNode struct {
	clients, stuck, rate int64
	since                time.Time
}

func (n *emptyingNode) DrainNode(rate int) { n.rate, n.since = int64(rate), time.Now() }

func (n *emptyingNode) Stats() control.Stats {
	return control.Stats{Connections: max(n.stuck, n.clients-n.rate*time.Since(n.since).Milliseconds()/1000)}
}

func TestDrainBeforeAStopFitsItsTime(t *testing.T) {
	for name, c := range map[string]struct {
		node         emptyingNode
		limit, takes time.Duration
		rate         int64
	}{
		"many clients take all of it": {emptyingNode{clients: 60000}, time.Minute, time.Minute, 1000},
		"a few do not":                {emptyingNode{clients: 200}, time.Minute, 2 * time.Second, 100},
		"a stuck one is left":         {emptyingNode{clients: 200, stuck: 1}, time.Minute, time.Minute, 100},
		"no clients":                  {emptyingNode{}, time.Minute, 0, 0},
		"not configured":              {emptyingNode{clients: 200}, 0, 0, 0},
	} {
		bubble.Test(t, func(t *testing.T) {
			start := time.Now()
			drainWithin(c.limit, &c.node, slog.New(slog.DiscardHandler))
			if took := time.Since(start); took != c.takes || c.node.rate != c.rate {
				t.Errorf("%s: took %v at %d a second, want %v at %d", name, took, c.node.rate, c.takes, c.rate)
			}
		})
	}
}
