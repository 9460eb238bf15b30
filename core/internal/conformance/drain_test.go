package conformance

import (
	"fmt"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/engine"
	"github.com/weirmq/weir/internal/control"
)

func TestDrainIsPacedAndCanBeEnded(t *testing.T) {
	b := startWith(t, setup{oneNode: true})
	var clients []*client
	for i := range 7 {
		clients = append(clients, b.connect(v5, fmt.Sprint("pump", i)))
	}
	var node *engine.Engine
	for e := range b.engine.running {
		if e.Stats().Connections > 0 {
			node = e
		}
	}
	expectGone := func(want int) {
		t.Helper()
		b.expectEnded(control.Draining, 1+want)
		b.expectCount("connections", len(clients)-want, func() int64 { return node.Stats().Connections })
	}
	node.DrainNode(2)
	if node.Ready() == nil {
		t.Error("a draining node is ready")
	}
	b.expectRefused(codec.UseAnotherServer, hello(v5, "late"))
	expectGone(0)
	b.advance(time.Second)
	expectGone(2)
	b.advance(time.Hour) // a stall is no reason for a rush
	expectGone(4)
	b.expectCount("progress", 4, func() int64 { return node.NodeState().Drain.Disconnected })

	node.DrainNode(0)
	b.advance(time.Hour)
	b.must("be ready", node.Ready())
	clients = append(clients, b.connect(v5, "late"))
	expectGone(4)

	node.DrainNode(100)
	b.advance(time.Second)
	for _, c := range clients {
		c.ExpectDisconnect(codec.UseAnotherServer)
	}
}
