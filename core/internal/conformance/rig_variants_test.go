package conformance

import (
	"fmt"
	"testing"

	"github.com/weirmq/weir/core/codec"
)

// each runs a subtest for every named value.
func each[V any](t *testing.T, values map[string]V, test func(*testing.T, V)) {
	t.Helper()
	t.Parallel()
	for name, value := range values {
		t.Run(name, func(t *testing.T) { test(t, value) })
	}
}

// byName names each value after itself.
func byName[V any](values ...V) map[string]V {
	named := map[string]V{}
	for _, v := range values {
		named[fmt.Sprint(v)] = v
	}
	return named
}

var (
	versions   = map[string]codec.Version{"3.1": v31, "3.1.1": v311, "5.0": v5}
	ackedQoS   = map[string]byte{"QoS 1": 1, "QoS 2": 2}
	transports = byName(overTCP, overWebSocket)
)

// kind is a sort of session. Each has its own path from the log to the socket.
type kind struct {
	// id is a client ID that gets such a session, also with a suffix.
	id      string
	session option
}

var (
	clean       = kind{"clean", cleanStart}
	device      = kind{"device", persistent}
	application = kind{"app-", persistent}

	kinds           = map[string]kind{"clean": clean, "DEVICE": device, "APPLICATION": application}
	persistentKinds = map[string]kind{"DEVICE": device, "APPLICATION": application}
)

// outage ends a broker's process, or does nothing.
type outage struct {
	begin func(*broker)
	// forgetsAcks is set if what subscribers acknowledged may be sent again.
	forgetsAcks bool
}

var (
	outages = map[string]outage{
		"restart": {begin: (*broker).stop},
		"crash":   {begin: (*broker).kill, forgetsAcks: true},
	}
	outagesOrNone = map[string]outage{
		"no outage": {begin: func(*broker) {}},
		"restart":   outages["restart"],
		"crash":     outages["crash"],
	}
)

// end starts the broker again if it is down.
func (outage) end(b *broker) {
	b.t.Helper()
	if b.process == nil {
		b.boot()
	}
}

func (o outage) strike(b *broker) {
	b.t.Helper()
	o.begin(b)
	o.end(b)
}

// eachPair runs a subtest for every combination of two named values.
func eachPair[A, B any](t *testing.T, as map[string]A, bs map[string]B, test func(*testing.T, A, B)) {
	t.Helper()
	each(t, as, func(t *testing.T, a A) {
		each(t, bs, func(t *testing.T, b B) { test(t, a, b) })
	})
}
