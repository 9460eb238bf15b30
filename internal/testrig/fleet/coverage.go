package fleet

import (
	"errors"
	"fmt"
	"slices"
)

// Coverage counts the chances that a run gave the broker to fail.
type Coverage struct {
	Publishes, Deliveries, Crashes int
	// CrashesInFlight are those that left a new message without its
	// acknowledgement, and CrashesWithBacklog an acknowledged one undelivered.
	CrashesInFlight, CrashesWithBacklog int
	// These count what subscribers, or groups, were found to be owed.
	Owed, OwedToGroups, OwedAtQoS2, OwedRetained int
	// WillsAtCrashes counts those owed for connections that a crash ended.
	WillsAtCrashes int
	Unsubscribes   int
	// Takeovers counts the connections that were left open and superseded.
	Takeovers int
}

// Sufficient returns an error if a clean Report would prove too little.
func (c Coverage) Sufficient() error {
	var errs []error
	need := func(what string, got, least int) {
		if got < least {
			errs = append(errs, fmt.Errorf("the run proves too little: it had %d %s, and needs %d", got, what, least))
		}
	}
	need("crashes with messages in flight", c.CrashesInFlight, max(1, c.Crashes/4))
	need("crashes with a backlog", c.CrashesWithBacklog, max(1, c.Crashes/4))
	need("messages owed to subscribers", c.Owed, 1)
	need("messages owed to groups", c.OwedToGroups, 1)
	need("messages owed at QoS 2", c.OwedAtQoS2, 1)
	need("retained messages owed", c.OwedRetained, 1)
	need("wills owed after a crash", c.WillsAtCrashes, 1)
	need("subscriptions ended", c.Unsubscribes, 1)
	need("takeovers", c.Takeovers, 1)
	return errors.Join(errs...)
}

func (c *Coverage) countOwed(shared bool, qos byte) {
	if shared {
		c.OwedToGroups++
	} else {
		c.Owed++
	}
	if qos == 2 {
		c.OwedAtQoS2++
	}
}

// measure fills in what the checks have not counted on their way.
func (c *checker) measure() {
	coverage := &c.report.Coverage
	coverage.Publishes, coverage.Deliveries, coverage.Crashes = len(c.Publishes), len(c.Deliveries), len(c.Crashes)
	for _, s := range c.Subscriptions {
		if s.Ended != 0 {
			coverage.Unsubscribes++
		}
	}
	for _, conn := range c.Connections {
		if conn.Superseded != 0 {
			coverage.Takeovers++
		}
	}
	// lastArrival is when the last reader first got each message.
	lastArrival := make(map[ID]Moment, len(c.Publishes))
	for _, r := range c.readers {
		for id, got := range r.copies {
			lastArrival[id] = max(lastArrival[id], got.first.At)
		}
	}
	var previous Crash
	for _, crash := range c.Crashes {
		if slices.ContainsFunc(c.Publishes, func(p Publish) bool {
			return previous.Ended < p.Sent && p.Sent < crash.Began && crash.Ended.before(p.Acknowledged)
		}) {
			coverage.CrashesInFlight++
		}
		if slices.ContainsFunc(c.Publishes, func(p Publish) bool {
			return previous.Ended < p.Acknowledged && p.Acknowledged < crash.Began && crash.Ended < lastArrival[p.ID]
		}) {
			coverage.CrashesWithBacklog++
		}
		previous = crash
	}
}
