package simulation

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/memory"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// TestNarrowRaces widens those that random faults seldom meet.
func TestNarrowRaces(t *testing.T) {
	runCases(t, []namedScenario{
		{"Redis loses answers while saves pile up", savesPileUp},
		{"the last message meets a change of leads", quietAfterHandover},
		{"a clean client comes back to a node that is dead", backToTheDead},
		{"an operator asks a node that is dead", askingTheDead},
	})
}

// savesPileUp has Saves repeated that took effect, some with a closing connection's.
func savesPileUp() scenario {
	return scenario{
		tune: func(f *memory.Faults) { f.Errors, f.Stalls = 0.25, 0.05 },
		script: func(w *world) {
			w.disturb("unreliable storage", nil, func() { time.Sleep(6 * time.Second) })
		},
	}
}

// quietAfterHandover finds a reader that was never told of a message, which any
// later one would mend.
func quietAfterHandover() scenario {
	return scenario{
		lastMessages: 1,
		tune:         func(f *memory.Faults) { f.Lag, f.Errors = time.Second, 0 },
		tamper:       func(_ *node, seams *storage.Seams) { seams.Store = slowAppends{seams.Store} },
		script: func(w *world) {
			w.warmUp()
			w.join()
			time.Sleep(w.upTo(400 * time.Millisecond))
		},
	}
}

func backToTheDead() scenario {
	return scenario{script: func(w *world) {
		n, hello := w.anyNode(), codec.Connect{Version: codec.V5, ClientID: "returning", CleanStart: true}
		w.wire(n).Connect(hello)
		var returning *wire.Client
		w.hinder("cut Kafka from", n, func(away bool) { n.storage.SetAway(memory.Kafka, away) }, func() {
			w.awaitBurial(n)
			returning = w.wire(n)
			returning.Send(&hello)
			time.Sleep(time.Second)
		})
		packet, _ := returning.Read() // it may just be closed
		if connack, ok := packet.(*codec.Connack); ok && connack.Reason == codec.Success {
			w.t.Error("a node accepted a client after it was declared dead")
		}
	}}
}

// askingTheDead has a node remember clients that have since moved to another.
func askingTheDead() scenario {
	return scenario{script: func(w *world) {
		n := w.anyNode()
		dead, clean := n.engine.Load(), codec.Connect{ClientID: "clean", CleanStart: true}
		w.client(n, "persistent")
		w.wire(n).Connect(clean)
		w.hinder("cut Kafka from", n, func(away bool) { n.storage.SetAway(memory.Kafka, away) }, func() {
			w.awaitBurial(n)
			others := slices.DeleteFunc(w.serving(), func(other *node) bool { return other == n })
			persistent, moved := w.client(others[0], "persistent"), w.wire(others[0])
			defer persistent.Close()
			defer moved.Close()
			persistent.Subscribe("news", 1)
			moved.Connect(clean)
			for _, change := range []control.SessionChange{
				{ClientID: "persistent", Action: control.RemoveSubscription, Filter: "news"},
				{ClientID: "clean", Action: control.DisconnectSession},
			} {
				ctx, cancel := context.WithTimeout(w.ctx, lease/2)
				if err := dead.ChangeSession(ctx, change); err == nil || errors.Is(err, control.ErrNotFound) {
					w.t.Errorf("a node that was declared dead answered %q with: %v", change.Action, err)
				}
				cancel()
			}
		})
	}}
}
