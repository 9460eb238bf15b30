package mqtt

import (
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"github.com/eclipse/paho.golang/packets"
)

const (
	// markerName is the user property by which a bridge knows its own messages.
	markerName = "weir-bridge"
	echoLife   = time.Minute
	mostEchoes = 100_000
)

func marked(p *packets.Publish, marker string) bool {
	return slices.Contains(p.Properties.User, packets.User{Key: markerName, Value: marker})
}

// echoes are the messages that a 3.1.1 broker is about to send back, because the
// bridge subscribes to their topics. One that is not recognised is published here
// a second time, but goes no further: a sink never gets its own source's messages.
type echoes struct {
	mu sync.Mutex
	// An echo is expected for one generation at least, and for two at most.
	young, old map[fingerprint]int
	born       time.Time
}

type fingerprint [16]byte

func fingerprintOf(p *packets.Publish) fingerprint {
	hash := sha256.New()
	hash.Write([]byte(p.Topic + "\x00"))
	hash.Write(p.Payload)
	return fingerprint(hash.Sum(nil))
}

func (e *echoes) age() {
	if age := time.Since(e.born); age > echoLife/2 || len(e.young) >= mostEchoes {
		if e.old, e.young, e.born = e.young, map[fingerprint]int{}, time.Now(); age > echoLife {
			e.old = nil
		}
	}
}

func (e *echoes) expect(p *packets.Publish) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.age()
	e.young[fingerprintOf(p)]++
}

// take reports whether p was expected, and then expects it once less.
func (e *echoes) take(p *packets.Publish) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.age(); len(e.old)+len(e.young) == 0 {
		return false
	}
	key := fingerprintOf(p)
	for _, generation := range []map[fingerprint]int{e.old, e.young} {
		if generation[key] > 0 {
			if generation[key]--; generation[key] == 0 {
				delete(generation, key)
			}
			return true
		}
	}
	return false
}
