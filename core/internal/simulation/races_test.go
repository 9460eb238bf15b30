package simulation

import (
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/memory"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// TestNarrowRaces widens those that random faults seldom meet.
func TestNarrowRaces(t *testing.T) {
	runCases(t, []namedScenario{
		{"Redis loses answers while saves pile up", savesPileUp},
		{"the last message meets a change of leads", quietAfterHandover},
		{"a clean client comes back to a node that is dead", backToTheDead},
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
