package simulation

import (
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// These duels are about QoS 2 loans that a group has not heard the end of.

func (w *world) removeFromGroup(n *node, clientID string) {
	change := control.SessionChange{ClientID: clientID, Action: control.RemoveSubscription, Filter: duelGroup}
	if err := n.engine.Load().ChangeSession(w.ctx, change); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) resumed(n *node, clientID string) *wire.Client {
	c := w.wire(n)
	c.Connect(codec.Connect{ClientID: clientID, Properties: codec.Properties{}.AddNumber(codec.PropSessionExpiry, 60)})
	return c
}

func rejoinsWithLoan() scenario {
	return withUnheardMember(2, func(w *world, u *unheard, _ *codec.Publish) {
		u.letters.Set(true)
		w.removeFromGroup(u.nodes[1], "member")
		u.member.Subscribe(duelGroup, 2)
		say(u.publisher, "after", 2)
		w.expectPayload(u.member, "after")
	})
}

// removedUnheard is a member again before the next lead can see that it was none.
func removedUnheard(moves bool) scenario {
	return withUnheardMember(2, func(w *world, u *unheard, before *codec.Publish) {
		u.member.Acknowledge(before)
		u.nodes[0].crash()
		w.removeFromGroup(u.nodes[1], "member")
		if moves {
			u.member.Close()
			u.member = w.resumed(u.nodes[2], "member")
		}
		u.letters.Set(true)
		u.member.Subscribe(duelGroup, 2)
		say(u.publisher, "after", 2)
		w.expectPayload(u.member, "after")
	})
}

// joinsTooLate has a Join arrive after a later connection has come, taken a loan and died.
func joinsTooLate() scenario {
	return withUnheardMember(2, func(w *world, u *unheard, before *codec.Publish) {
		u.member.Acknowledge(before)
		w.resumed(u.nodes[1], "member")
		last := w.resumed(u.nodes[2], "member")
		say(u.publisher, "taken", 2)
		wire.Expect[*codec.Publish](last)
		second := w.client(u.nodes[0], "second")
		second.Subscribe(duelGroup, 2)
		u.nodes[2].crash()
		w.awaitBurial(u.nodes[2])
		time.Sleep(lease / 2)
		u.letters.Set(true)
		time.Sleep(settleTime)
		say(w.client(u.nodes[0], "publisher"), "after", 2)
		w.expectPayload(second, "after")
	})
}

// leavesUnheard has taken one loan and not the next, which waits for its return.
func leavesUnheard() scenario {
	return withUnheardMember(2, func(w *world, u *unheard, before *codec.Publish) {
		u.member.Acknowledge(before)
		u.member.Close()
		time.Sleep(settleTime)
		say(u.publisher, "pinned", 2)
		time.Sleep(settleTime)
		u.nodes[0].crash()
		w.awaitBurial(u.nodes[0])
		u.letters.Set(true)
		w.expectPayload(w.resumed(u.nodes[2], "member"), "pinned")
	})
}
