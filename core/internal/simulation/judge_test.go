package simulation

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
)

func seedName(seed uint64) string { return fmt.Sprint("seed=", seed) }

// verify fails the test unless every guarantee was kept and nothing is left behind.
func verify(w *world) {
	defer func() { w.t.Logf("course %016x", w.course.Load()) }()
	report, err := w.fleet.Finish()
	if err != nil || len(report.Violations) > 0 {
		w.t.Fatalf("%v\n%v", err, report)
	}
	w.log.Info("SIMULATION: the guarantees were kept", "coverage", report.Coverage)
	if c := report.Coverage; min(c.Owed, c.OwedToGroups, c.OwedAtQoS2, c.OwedRetained, c.Unsubscribes, c.Takeovers) == 0 {
		w.t.Errorf("the run proves too little: %+v", c)
	}
	if w.diary != nil {
		w.closeDiary()
	}
	for _, p := range w.parts {
		if p.judge != nil {
			p.judge()
		}
	}
	w.endSessions()
	if !w.eventually(func() bool { return len(w.leftovers()) == 0 }) {
		w.t.Fatalf("every session has ended, and still there is: %s", strings.Join(w.leftovers(), "\n"))
	}
}

func (w *world) endSessions() {
	hellos := map[string]codec.Connect{}
	for _, conn := range w.fleet.History().Connections {
		hellos[conn.Client] = codec.Connect{Version: codec.V5, ClientID: conn.Client}
	}
	for _, g := range w.guests {
		g.leave()
		hellos[g.id] = (&guest{id: g.id, clean: true}).hello()
	}
	w.visiting.Wait()
	// All at once, as the cluster costs as much while it waits as while it works.
	var ending sync.WaitGroup
	defer ending.Wait()
	for _, id := range slices.Sorted(maps.Keys(hellos)) {
		ending.Go(func() { w.expect("the session of "+id+" ends", func() bool { return w.endSession(hellos[id]) }) })
	}
}

// endSession replaces a session with one that ends at once.
func (w *world) endSession(hello codec.Connect) bool {
	conn := w.connect(w.pick)
	defer conn.Close()
	hello.CleanStart = true
	_, _ = conn.Write(hello.Append(nil, codec.V5)) // no answer is a failure too
	packet, _ := readPacket(conn, new([]byte))
	connack, ok := packet.(*codec.Connack)
	return ok && connack.Reason == codec.Success
}

// leftovers lists what storage has beyond the needs of the nodes that run.
func (w *world) leftovers() (found []string) {
	for name, space := range map[string]storage.Space{
		"session": storage.Sessions, "route": storage.Routes, "will": storage.Wills, "claim": storage.Claims,
	} {
		for _, key := range w.cluster.Keys(space) {
			ofNode := (strings.HasPrefix(key, dispatch.SinkPrefix) || space == storage.Claims && key[0] == 0) && w.endsWithNode(key)
			if !ofNode && !strings.HasPrefix(key, "lead/") {
				found = append(found, fmt.Sprintf("the %s %q", name, key))
			}
		}
	}
	for _, usage := range w.cluster.Mailboxes() {
		if ofSink := usage.Mailbox.ID[0] == storage.BulkID; !ofSink || usage.Waiting > 0 {
			found = append(found, fmt.Sprintf("the mailbox %+v", usage))
		}
	}
	if members := w.cluster.Keys(storage.Members); len(members) != len(w.all()) {
		found = append(found, fmt.Sprintf("%d members for %d nodes", len(members), len(w.all())))
	}
	return append(found, w.strayLogs()...)
}

func (w *world) endsWithNode(key string) bool {
	return slices.ContainsFunc(w.all(), func(n *node) bool { return strings.HasSuffix(key, n.key()) })
}

func (w *world) strayLogs() []string {
	return slices.DeleteFunc(w.cluster.Logs(), func(name string) bool {
		return name == messageLog || slices.ContainsFunc(w.all(), func(n *node) bool { return name == n.inbox() })
	})
}
