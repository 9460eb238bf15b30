package session

import (
	"math/rand/v2"
	"testing"
)

func TestPacketIDsWrapPastFlightsThatNeverEnd(t *testing.T) { // MQTT-2.2.1-4
	random := rand.New(rand.NewPCG(3, 4))
	var w window
	inUse := map[uint16]bool{}
	stuck := 0
	for range 300_000 {
		id := w.add(flight{})
		if id == 0 || inUse[id] {
			t.Fatalf("ID %d is 0 or in use", id)
		}
		inUse[id] = true
		if random.IntN(5000) == 0 || id == 1 || id == 65535 {
			stuck++
		}
		if w.flights.Len() > stuck+10 {
			id = w.flights.At(stuck + random.IntN(10)).id
			if got := w.flights.Remove(w.find(id)).id; got != id {
				t.Fatalf("looked for %d and found %d", id, got)
			}
			delete(inUse, id)
		}
	}
	if i := w.find(0); i != -1 {
		t.Errorf("found ID 0 at %d", i)
	}
}
