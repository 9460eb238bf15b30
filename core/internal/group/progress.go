package group

import (
	"slices"

	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

const stateVersion = 1

// pin is a QoS 2 loan as it is saved.
type pin struct {
	item
	member storage.MailboxID
	number uint64
	// epoch is that of the member's connection. It is not saved: a Join is for one lead only.
	epoch uint64
}

func (m *member) pin(l loan) pin { return pin{l.item, m.Session, l.number, m.Epoch} }

// Describe lists every message that is taken and unfinished, and who has the
// QoS 2 ones.
func (g *group) Describe(progress *storage.Progress) {
	keep := func(it item) {
		if it.seq != 0 {
			progress.Keep = append(progress.Keep, it.seq)
		}
	}
	state := pack.Number([]byte{stateVersion}, g.lastLoan)
	save := func(p pin) {
		state = pack.Number(append(pack.Number(state, p.seq), p.member[:]...), p.number)
	}

	for i := range g.returned.Len() {
		keep(*g.returned.At(i))
	}
	for _, p := range g.pinned {
		keep(p.item)
		save(p)
	}
	for _, m := range g.members {
		for i := range m.waiting.Len() {
			keep(m.waiting.At(i).item)
		}
		for i := range m.loans.Len() {
			l := m.loans.At(i)
			keep(l.item)
			if l.qos == 2 {
				save(m.pin(*l))
			}
		}
	}
	slices.Sort(progress.Keep)
	progress.State = state
}

func (g *group) resume(contents storage.Contents) {
	pins := map[uint64]pin{}
	if len(contents.State) > 0 {
		r := pack.ReadVersion(contents.State, stateVersion)
		g.lastLoan = r.Number()
		for r.More() {
			p := pin{item: item{seq: r.Number()}, member: r.ID(), number: r.Number()}
			pins[p.seq] = p
		}
		if err := r.Err(); err != nil {
			g.Fail(err)
			return
		}
	}
	for _, e := range contents.Kept {
		if p, ok := pins[e.Seq]; ok {
			p.body = e.Body
			g.pinned = append(g.pinned, p)
		} else {
			g.returned.Push(item{e.Seq, e.Body})
		}
	}
	g.loaded = true
	g.dropOrphanedPins()
	for _, note := range g.early {
		g.apply(note)
	}
	g.early = nil
	g.Wake()
}

// resolvePins frees the loans that a member never took. Those that it took are its
// own, and are lost if its session does not last (MQTT-4.8.2-5).
func (g *group) resolvePins(member storage.MailboxID, taken uint64, lasts bool) {
	g.removePins(func(p pin) bool {
		switch {
		case p.member != member:
			return false
		case p.number > taken:
			g.giveBack(p.item)
		case !lasts:
			g.Host.Drop(g.self.Name, control.SubscriptionEnded, nil, 1)
		}
		return true
	})
}

// dropOrphanedPins ends the loans whose member is gone. It may have received
// them, so nobody else may (MQTT-4.8.2-5).
func (g *group) dropOrphanedPins() {
	dropped := g.removePins(func(p pin) bool { return !g.Routes.IsMember(g.self, p.member) })
	g.Host.Drop(g.self.Name, control.SubscriptionEnded, nil, dropped)
}

func (g *group) removePins(remove func(pin) bool) int {
	before := len(g.pinned)
	g.pinned = slices.DeleteFunc(g.pinned, remove)
	if len(g.pinned) < before {
		g.cursor.Secure()
	}
	return before - len(g.pinned)
}
