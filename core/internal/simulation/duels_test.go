package simulation

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/memory"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// TestDuels stages the races of two or three clients, on a cluster that has no others.
func TestDuels(t *testing.T) {
	for _, c := range []namedScenario{
		{"a claim lands after its client has connected elsewhere", lateClaim},
		{"another identity meets a session's first CONNECT", func() scenario { return firstConnectRaced(1) }},
		{"another identity meets it on the same node", func() scenario { return firstConnectRaced(0) }},
		{"an operator unsubscribes during a SUBSCRIBE", unsubscribedMidway},
		{"a clean client moves at the limit on sessions", movesAtTheLimit},
		{"QoS 0 is replayed after its subscriber has moved", qos0Replayed},
		{"a member's node dies before it has settled QoS 0", qos0Unsettled},
		{"a member leaves and joins again while its group's lead dies", rejoinsUnheard},
		{"a group lends to a member that has unsubscribed", lentTooLate},
		{"a member that an operator has removed joins again with a loan in flight", rejoinsWithLoan},
		{"it joins again while its group has no lead", func() scenario { return removedUnheard(false) }},
		{"it does so on another node", func() scenario { return removedUnheard(true) }},
		{"a Join arrives after its session has moved on", joinsTooLate},
		{"a member disconnects while its group's lead dies", leavesUnheard},
	} {
		t.Run(c.name, func(t *testing.T) {
			seeds(t, 1, func(t *testing.T, seed uint64) {
				s := c.scenario()
				s.bare, s.tune = true, func(f *memory.Faults) { f.Errors, f.Stalls = 0, 0 }
				simulate(t, seed, s, func(*world) {})
			})
		})
	}
}

// settleTime is enough for all that is not held up.
const settleTime = 200 * time.Millisecond

func persistent(clientID, user string) codec.Connect {
	return (&guest{id: clientID, user: user}).hello()
}

func (w *world) expectRefusal(c *wire.Client) {
	if connack := wire.Expect[*codec.Connack](c); connack.Reason == codec.Success {
		w.t.Error("the connection that should have lost was accepted")
	}
}

// leadOf returns the nodes that serve, starting with the lead of a name's partition.
func (w *world) leadOf(name string) []*node {
	time.Sleep(lease / 2) // for the partitions to be dealt out
	nodes := w.serving()
	i := slices.IndexFunc(nodes, func(n *node) bool {
		return slices.Contains(n.engine.Load().NodeState().Partitions, dispatch.Place(name, w.partitions))
	})
	nodes[0], nodes[i] = nodes[i], nodes[0]
	return nodes
}

func lateClaim() scenario {
	var claiming memory.Gate
	return scenario{
		tamper: beforeWrite(func(n *node, change storage.Change) {
			if n.name == "node-1" && change.Space == storage.Claims {
				_ = claiming.Await(n.alive) // the write then fails too
			}
		}),
		script: func(w *world) {
			nodes, hello := w.serving(), persistent("hasty", "")
			claiming.Set(false)
			abandoned := w.wire(nodes[0])
			abandoned.Send(&hello)
			time.Sleep(lease)
			newest := w.wire(nodes[1])
			newest.Connect(hello)
			claiming.Set(true)
			w.expectRefusal(abandoned)
			newest.Ping()
		},
	}
}

func firstConnectRaced(rivalsNode int) scenario {
	var storing memory.Gate
	return scenario{tamper: holdWrites(&storing, storage.Sessions), script: func(w *world) {
		nodes := w.serving()
		owner, rival := w.wire(nodes[0]), w.wire(nodes[rivalsNode])
		storing.Set(false)
		owner.Send(new(persistent("coveted", "owner")))
		time.Sleep(settleTime)
		rival.Send(new(persistent("coveted", "rival")))
		time.Sleep(settleTime)
		storing.Set(true)
		w.expectRefusal(rival)
		if connack := wire.Expect[*codec.Connack](owner); connack.Reason != codec.Success {
			w.t.Fatalf("the owner got %v", connack.Reason)
		}
		owner.Ping()
	}}
}

// unsubscribedMidway must not leave a member with a group of its own making.
func unsubscribedMidway() scenario {
	const joined, other = "$share/joined/t", "$share/other/t"
	var (
		storing   memory.Gate
		mailboxes sync.Map
	)
	return scenario{
		tamper: beforeWrite(func(n *node, change storage.Change) {
			if strings.HasSuffix(change.Key, other) {
				_ = storing.Await(n.alive) // the write then fails too
			}
			if record, err := dispatch.ParseRoute(joined, change.Value); strings.HasSuffix(change.Key, joined) && err == nil && !record.Tentative {
				mailboxes.Store(record.Target, true)
			}
		}),
		script: func(w *world) {
			nodes := w.serving()
			w.client(nodes[0], "founder").Subscribe(joined, 1)
			member := w.client(nodes[1], "member")
			member.Subscribe(joined, 1)
			storing.Set(false)
			member.Send(&codec.Subscribe{PacketID: 9, Subscriptions: []codec.Subscription{{Filter: joined, QoS: 1}, {Filter: other, QoS: 1}}})
			time.Sleep(settleTime)
			time.AfterFunc(settleTime, func() { storing.Set(true) })
			change := control.SessionChange{ClientID: "member", Action: control.RemoveSubscription, Filter: joined}
			if err := nodes[1].engine.Load().ChangeSession(w.ctx, change); err != nil {
				w.t.Fatal(err)
			}
			wire.Expect[*codec.Suback](member)
			count := 0
			for range mailboxes.Range {
				count++
			}
			if count != 1 {
				w.t.Errorf("the group's members have stored %d mailboxes for it", count)
			}
		},
	}
}

func movesAtTheLimit() scenario {
	return scenario{limits: limits.Limits{Sessions: 1}, script: func(w *world) {
		hello := codec.Connect{Version: codec.V5, ClientID: "mover", CleanStart: true}
		for _, n := range w.serving() {
			w.wire(n).Connect(hello)
			time.Sleep(lease) // for the others to count it
		}
		hello.ClientID = "one too many"
		extra := w.wire(w.serving()[0])
		extra.Send(&hello)
		w.expectRefusal(extra)
	}}
}
