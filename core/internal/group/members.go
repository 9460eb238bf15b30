package group

import (
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/weirmq/weir/internal/control"
)

func (g *group) apply(note Note) {
	i := slices.IndexFunc(g.members, func(m *member) bool { return m.seat == note.Seat })
	switch {
	case note.Kind == Unsubscribe:
		g.dropOrphanedPins()
	case note.Kind == Join && i < 0:
		if g.admit(note); note.parts() {
			g.staged.Push(stagedLoan{Loan{Seat: note.Seat, Number: Welcome}, g.cursor.Secure()})
		}
	case i < 0:
	case note.Kind == Join:
		g.members[i].Terms, g.members[i].paused = *note.Terms, false
	case note.Kind == Settle:
		g.settle(g.members[i], note.Loan)
	case note.Kind == Pause:
		g.members[i].paused = true
		g.takeBackWaiting(g.members[i])
	case note.Kind == Leave:
		m := g.members[i]
		g.unseat(i, true)
		g.resolvePins(m.Session, note.Loan, m.Persistent)
		g.dropIfDeserted()
	}
}

// admit seats a member. Notes from different nodes may cross, so a session's
// latest connection replaces its others whether or not they have said Leave.
func (g *group) admit(join Note) {
	terms := join.Terms
	// An earlier connection cannot say which loans a later one took.
	outdated := slices.ContainsFunc(g.pinned, func(p pin) bool { return p.member == terms.Session && p.epoch > terms.Epoch })
	if outdated || !g.Host.Alive(join.Seat.Node) {
		return
	}
	if i := slices.IndexFunc(g.members, func(m *member) bool { return m.Session == terms.Session }); i >= 0 {
		if g.members[i].Epoch > terms.Epoch {
			return
		}
		g.unseat(i, false)
	}
	g.members = append(g.members, &member{Terms: *terms, seat: join.Seat, paused: join.parts(), hash: crc32.ChecksumIEEE([]byte(terms.ClientID))})
	g.resolvePins(terms.Session, join.Loan, true)
}

// unseat takes back a member's loans, and pins those that it may have taken.
// Unless it has left in good order, it may also have sent those at QoS 0.
func (g *group) unseat(i int, left bool) {
	m := g.members[i]
	g.members = slices.Delete(g.members, i, i+1)
	for m.loans.Len() > 0 {
		switch l := m.loans.Pop(); {
		case l.qos == 2:
			g.pinned = append(g.pinned, m.pin(l))
		case l.seq == 0 && !left:
			g.Host.Drop(g.self.Name, control.Offline, nil, 1)
		default:
			g.giveBack(l.item)
		}
	}
	g.takeBackWaiting(m)
}

func (g *group) dropIfDeserted() {
	if len(g.members) == 0 {
		g.dropTransient(control.Offline)
	}
}

// inOrder returns the running groups by name, so that a simulation can repeat itself.
func (gs *Groups) inOrder() []*group {
	return slices.SortedFunc(maps.Values(gs.running), func(a, b *group) int { return strings.Compare(a.self.Name, b.self.Name) })
}

// NodesChanged unseats the members whose node has gone.
func (gs *Groups) NodesChanged() {
	for _, g := range gs.inOrder() {
		if !g.loaded {
			continue
		}
		for i, m := range slices.Backward(g.members) {
			if !gs.Host.Alive(m.seat.Node) {
				g.unseat(i, false)
			}
		}
		g.dropOrphanedPins()
		g.dropIfDeserted()
		g.Wake()
	}
}
