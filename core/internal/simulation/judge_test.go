package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/testrig/wire"
)

func seedName(seed uint64) string { return fmt.Sprint("seed=", seed) }

// verify fails the test unless every guarantee was kept and nothing is left behind.
func verify(w *world) {
	report, err := w.fleet.Finish()
	w.t.Log("history", fingerprint(w.fleet.History()))
	if err != nil || len(report.Violations) > 0 {
		w.t.Fatalf("%v\n%v", err, report)
	}
	w.log.Info("SIMULATION: the guarantees were kept", "coverage", report.Coverage)
	if c := report.Coverage; min(c.Owed, c.OwedToGroups, c.OwedAtQoS2, c.OwedRetained, c.Unsubscribes, c.Takeovers) == 0 {
		w.t.Errorf("the run proves too little: %+v", c)
	}
	clients := map[string]bool{}
	for _, conn := range w.fleet.History().Connections {
		clients[conn.Client] = true
	}
	for _, clientID := range slices.Sorted(maps.Keys(clients)) {
		w.await("the session of "+clientID+" ends", func() bool { return w.endSession(clientID) })
	}
	if !eventually(func() bool { return len(w.leftovers()) == 0 }) {
		w.t.Fatalf("every session has ended, and still there is: %s", strings.Join(w.leftovers(), "\n"))
	}
}

// endSession replaces a session with one that ends at once.
func (w *world) endSession(clientID string) bool {
	c := wire.New(w.t, w.connect(w.pick), codec.V5)
	defer c.Close()
	c.Send(&codec.Connect{Version: codec.V5, ClientID: clientID, CleanStart: true})
	packet, _ := c.Read() // no packet is a failure too
	connack, ok := packet.(*codec.Connack)
	return ok && connack.Reason == codec.Success
}

// leftovers lists what storage has beyond the needs of the nodes that run.
func (w *world) leftovers() (found []string) {
	for name, space := range map[string]storage.Space{
		"session": storage.Sessions, "route": storage.Routes, "will": storage.Wills, "claim": storage.Claims,
	} {
		for _, key := range w.cluster.Keys(space) {
			ofLead := space == storage.Routes && strings.HasPrefix(key, "lead/") || space == storage.Claims && w.isLeadClaim(key)
			if !ofLead {
				found = append(found, fmt.Sprintf("the %s %q", name, key))
			}
		}
	}
	for _, usage := range w.cluster.Mailboxes() {
		found = append(found, fmt.Sprintf("the mailbox %+v", usage))
	}
	if members := w.cluster.Keys(storage.Members); len(members) != len(w.all()) {
		found = append(found, fmt.Sprintf("%d members for %d nodes", len(members), len(w.all())))
	}
	return append(found, w.strayLogs()...)
}

func (w *world) isLeadClaim(key string) bool {
	return key[0] == 0 && slices.ContainsFunc(w.all(), func(n *node) bool { return strings.HasSuffix(key, n.key()) })
}

func (w *world) strayLogs() []string {
	return slices.DeleteFunc(w.cluster.Logs(), func(name string) bool {
		return name == messageLog || slices.ContainsFunc(w.all(), func(n *node) bool { return name == n.inbox() })
	})
}
