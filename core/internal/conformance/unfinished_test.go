package conformance

import (
	"fmt"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/internal/control"
)

const (
	eachNodesOwn = "each node has its own budget"

	unfinishedBudget = 1 << 20
	longPayload      = 300 << 10
)

// Isolated: clients without a keep-alive cannot fill the memory with packets that they
// never finish, and those who do finish theirs go on.
func TestUnfinishedPacketsShareABudget(t *testing.T) {
	skipOnCluster(t, eachNodesOwn)
	const stallers = 24
	b := startLimited(t, limits.Limits{QueueBudget: unfinishedBudget})
	long := padded("a", 1, 0, 1, longPayload)[0]
	packet := encode(v5, withID(new(*long), 1))
	for i := range stallers {
		c := b.connect(v5, fmt.Sprint("staller-", i), keepAlive(0))
		_, _ = c.Conn.Write(packet[:len(packet)-1]) // it may be closed before the end
		b.advance(time.Second)
	}
	// Beside the budget, each of up to four shards may have its share.
	b.await("most are closed", func() bool { return b.stats().Closed[control.QueueFull] >= stallers-2*unfinishedBudget/longPayload-1 })

	watcher, c := b.subscriber(v5, "watcher", "a", 1), b.publisher()
	c.giveTurns()
	b.advance(time.Second)
	for range 2 * unfinishedBudget / longPayload {
		c.Publish(long)
		watcher.expect(long)
	}
}

// Isolated: nor can clients that have yet to say who they are.
func TestUnfinishedConnectsShareABudget(t *testing.T) {
	skipOnCluster(t, eachNodesOwn)
	const stallers = 8
	b := startLimited(t, limits.Limits{QueueBudget: unfinishedBudget})
	long := hello(v5, "long")
	for range 5 {
		long.Properties = long.Properties.AddUser("padding", fmt.Sprintf("%60000s", ""))
	}
	packet := encode(v5, long)
	var clients []*client
	for range stallers {
		c := b.dial(v5)
		_, _ = c.Conn.Write(packet[:len(packet)-1]) // it may be closed before the end
		clients = append(clients, c)
	}
	b.await("most are refused", func() bool { return b.stats().Closed[control.QueueFull] >= stallers-unfinishedBudget/longPayload })
	b.connect(v5, "ordinary")

	for _, c := range clients {
		c.Close()
	}
	b.await("all have gone", func() bool {
		s := b.stats()
		return s.Closed[control.QueueFull]+s.Closed[control.ConnectionLost] == stallers
	})
	b.dial(v5).Connect(*long)
}
