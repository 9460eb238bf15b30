package simulation

import (
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/memory"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// These duels are about messages that must not come, or not again.

func (w *world) expectPayload(c *wire.Client, want string) {
	if got := c.Receive(); string(got.Payload) != want {
		w.t.Errorf("got %s, want %q", wire.Describe(got), want)
	}
}

func say(c *wire.Client, text string, qos byte) {
	c.Publish(&codec.Publish{Topic: []byte("t"), Payload: []byte(text), QoS: qos})
}

// qos0Replayed also has a subscriber that stays, and must miss nothing.
func qos0Replayed() scenario {
	var saving, dispatching memory.Gate
	return scenario{
		tamper: func(n *node, seams *storage.Seams) {
			holdWrites(&saving, storage.Cursors)(n, seams)
			holdDispatch(&dispatching)(n, seams)
		},
		script: func(w *world) {
			nodes := w.leadOf("publisher")
			publisher, mover, stayer := w.client(nodes[1], "publisher"), w.client(nodes[0], "mover"), w.client(nodes[1], "stayer")
			mover.Subscribe("t", 1)
			stayer.Subscribe("t", 1)
			saving.Set(false)
			say(publisher, "before", 0)
			w.expectPayload(mover, "before")
			w.expectPayload(stayer, "before")
			dispatching.Set(false)
			nodes[0].crash()
			say(publisher, "between", 0)
			mover = w.wire(nodes[2])
			mover.Connect(codec.Connect{ClientID: "mover", Properties: codec.Properties{}.AddNumber(codec.PropSessionExpiry, 5)})
			time.Sleep(settleTime)
			say(publisher, "after", 0)
			saving.Set(true)
			dispatching.Set(true)
			w.expectPayload(mover, "after")
			w.expectPayload(stayer, "between")
		},
	}
}

const duelGroup = "$share/g/t"

// unheard is a group whose lead gets no letter from one member's node.
type unheard struct {
	nodes             []*node
	publisher, member *wire.Client
	muted             atomic.Pointer[node]
	letters           memory.Gate
}

// withUnheardMember begins a script once that member has been sent "before". Another
// member is away, and keeps the group from ending.
func withUnheardMember(qos byte, script func(w *world, u *unheard, before *codec.Publish)) scenario {
	u := &unheard{}
	return scenario{
		tamper: beforeLetter(func(n *node) {
			if n == u.muted.Load() {
				_ = u.letters.Await(n.alive) // the letter then fails too
			}
		}),
		script: func(w *world) {
			u.nodes = w.leadOf(duelGroup)
			away := w.wire(u.nodes[2])
			away.Connect(persistent("away", ""))
			away.Subscribe(duelGroup, 1)
			away.Close()
			// A publisher of that name has the group's partition.
			u.publisher, u.member = w.client(u.nodes[2], duelGroup), w.client(u.nodes[1], "member")
			u.member.Subscribe(duelGroup, max(1, qos))
			time.Sleep(settleTime)
			u.letters.Set(false)
			u.muted.Store(u.nodes[1])
			say(u.publisher, "before", qos)
			script(w, u, wire.Expect[*codec.Publish](u.member))
		},
	}
}

func qos0Unsettled() scenario {
	return withUnheardMember(0, func(w *world, u *unheard, _ *codec.Publish) {
		second := w.client(u.nodes[0], "second")
		second.Subscribe(duelGroup, 1)
		u.nodes[1].crash()
		w.awaitBurial(u.nodes[1])
		time.Sleep(lease / 2)
		say(u.publisher, "after", 1)
		w.expectPayload(second, "after")
	})
}

func rejoinsUnheard() scenario {
	return withUnheardMember(2, func(w *world, u *unheard, before *codec.Publish) {
		u.member.Acknowledge(before)
		u.member.Send(
			&codec.Unsubscribe{PacketID: 8, Filters: []string{duelGroup}},
			&codec.Subscribe{PacketID: 9, Subscriptions: []codec.Subscription{{Filter: duelGroup, QoS: 2}}},
		)
		time.Sleep(settleTime)
		u.nodes[0].crash()
		u.letters.Set(true)
		wire.Expect[*codec.Unsuback](u.member)
		wire.Expect[*codec.Suback](u.member)
		say(u.publisher, "after", 2)
		w.expectPayload(u.member, "after")
	})
}

// lentTooLate leaves a message unacknowledged, which keeps the member's seat.
func lentTooLate() scenario {
	return withUnheardMember(1, func(w *world, u *unheard, _ *codec.Publish) {
		u.member.Unsubscribe(duelGroup)
		say(u.publisher, "too late", 1)
		time.Sleep(settleTime)
		u.member.Subscribe("t", 1)
		say(u.publisher, "after", 1)
		w.expectPayload(u.member, "after")
	})
}
