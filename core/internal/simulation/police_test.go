package simulation

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/engine"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/fleet"
	"github.com/weirmq/weir/sdk"
)

// police is an operator who disconnects and blocks a guest, drains nodes and publishes.
type police struct {
	*world
	resident  *guest
	published int
}

func policing(w *world) part {
	w.keepDiary()
	p := &police{world: w}
	return part{
		play: func() {
			p.resident = w.invite(&guest{id: "resident", absence: lease / 8})
			actions := []func(*rand.Rand){p.disconnect, p.block, p.drain, p.publish}
			turn := w.dice("first action").IntN(len(actions))
			w.repeat("police", lease/4, func(random *rand.Rand) {
				turn++
				actions[turn%len(actions)](random)
			})
		},
		judge: func() {
			w.await("the resident is let in again", w.noted(func() bool { return p.resident.current() != nil }))
		},
	}
}

func (p *police) disconnect(random *rand.Rand) {
	var before *visit
	p.note(func() { before = p.resident.current() })
	if _, err := p.change(control.SessionChange{ClientID: p.resident.id, Action: control.DisconnectSession}); err == nil && before != nil {
		p.expect("the resident is disconnected", p.noted(func() bool { return before.ended }))
	}
	// These speak MQTT 3, and so cannot tell an operator from a fault.
	victims := []string{"pub-d", "pub-f", "old", "twos-2", "app-sticky-2"}
	_, _ = p.change(control.SessionChange{ClientID: victims[random.IntN(len(victims))], Action: control.DisconnectSession}) // it may be away
}

func (p *police) block(random *rand.Rand) {
	block := control.Block{Kind: control.BlockClientID, Value: p.resident.id}
	if _, err := p.ask("block", func(e *engine.Engine) error {
		_, err := e.Block(p.ctx, block)
		return err
	}); err != nil {
		return
	}
	enforced := map[*node]time.Time{}
	for _, n := range p.serving() {
		if e := n.engine.Load(); e != nil {
			if _, err := e.EnforceBlocks(p.ctx, block.Kind, block.Value); err == nil {
				enforced[n] = time.Now()
			}
		}
	}
	p.expect("the blocked resident is disconnected", p.noted(func() bool {
		v := p.resident.current()
		return v == nil || enforced[v.node].IsZero()
	}))
	time.Sleep(lease / 4) // also for a write that was given up, and lands late
	p.pause(p.stormy, random, lease/4)
	p.note(func() {
		if slices.ContainsFunc(p.resident.visits, func(v *visit) bool {
			return v.accepted && !enforced[v.node].IsZero() && v.dialed.After(enforced[v.node])
		}) {
			p.t.Error("a node has accepted a client that it had blocked")
		}
	})
	_, _ = p.ask("unblock", func(e *engine.Engine) error { return e.Unblock(p.ctx, block.Kind, block.Value) }) // the judge sees a failure
}

func (p *police) drain(random *rand.Rand) {
	n := p.pick(random.Uint64())
	if n == nil {
		return
	}
	if e := n.engine.Load(); e != nil {
		p.disturb("drain", n, func() {
			e.DrainNode(20 + random.IntN(100))
			p.expect(n.name+" is drained", func() bool { return n.alive.Err() != nil || e.Stats().Connections == 0 })
			e.DrainNode(0)
		})
	}
}

func (p *police) publish(*rand.Rand) {
	p.published++
	id := fleet.ID{Sender: "operator", Number: p.published}
	message := letter("$aside/operated", id, 1)
	p.note(func() { p.diary.sent(message) })
	if _, err := p.ask("publish", func(e *engine.Engine) error {
		return services{e}.Publish(p.ctx, id.Sender, []*sdk.Message{forSDK(message)})
	}); err == nil {
		p.note(func() { p.diary.answered(id, codec.Success, false) })
	}
}
