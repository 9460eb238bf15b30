package group

import (
	"slices"

	"github.com/weirmq/weir/core/internal/alarm"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/fifo"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/stream"
	"github.com/weirmq/weir/internal/control"
)

// Groups runs the groups of one event loop.
type Groups struct {
	Host     Host
	Clock    *alarm.Clock
	Desk     *stream.Desk
	Routes   *dispatch.Routes
	Limits   *limits.Limits
	Strategy Strategy

	// noted have had Notes this turn. They lend once, at its end.
	noted []*group
}

type group struct {
	*Groups
	self   *dispatch.Destination
	cursor *stream.Cursor

	// early are the Notes that came before the mailbox was loaded.
	early                        []Note
	loaded, ended, woken, sticky bool

	members []*member
	turn    int
	// lastLoan numbers the loans, across restarts.
	lastLoan uint64

	// returned come first, then transient and the mailbox in the order logged.
	returned       fifo.Queue[item]
	transient      fifo.Queue[unstored]
	transientBytes int64
	// staged wait for a save that names the member of a QoS 2 loan among them.
	staged fifo.Queue[stagedLoan]
	// pinned are the QoS 2 loans from before a restart, until their member says
	// whether it took them.
	pinned []pin

	waiting, waitingBytes int
	stallAlarm            alarm.Alarm
}

// item is a message that the group has taken and not finished with.
type item struct {
	seq  uint64 // 0 for QoS 0, which is not stored
	body []byte
}

type unstored struct {
	body []byte
	// after is where the mailbox ended when it came.
	after uint64
}

type stagedLoan struct {
	loan   Loan
	ticket stream.Ticket
}

func (gs *Groups) of(d *dispatch.Destination) *group {
	if g, ok := d.Reader.(*group); ok {
		return g
	}
	g := &group{Groups: gs, self: d}
	g.sticky = gs.Strategy == ByPublisher || gs.Strategy == ByClientType && d.Mailbox.Kind == storage.Stream
	g.stallAlarm.Ring = g.passOverStalled
	g.cursor = gs.Desk.Open(d.Mailbox, 0, g, true)
	g.cursor.Load(g.resume)
	d.Reader = g
	return g
}

// Deliver takes what a dispatcher has for a group.
func (gs *Groups) Deliver(d *dispatch.Delivery) {
	g := gs.of(d.To)
	for added, transient := range d.InOrder() {
		g.cursor.Added(added)
		g.Wake()
		for i := range transient {
			g.offer(transient[i].Body)
		}
	}
}

// Offer takes a QoS 0 message that did not pass through the log.
func (gs *Groups) Offer(to *dispatch.Destination, msg *message.Message) {
	gs.of(to).offer(msg.Own())
}

func (g *group) offer(body []byte) {
	switch {
	case len(g.members) == 0 && len(g.early) == 0:
		g.Host.Drop(g.self.Name, control.Offline, nil, 1)
	case g.transient.Len() >= g.Limits.QueueMessages || g.transientBytes >= g.Limits.QueueBytes:
		g.Host.Drop(g.self.Name, control.QueueFull, nil, 1)
	default:
		g.transient.Push(unstored{body, g.cursor.End()})
		g.transientBytes += int64(len(body))
		g.Wake()
		if n := g.transient.Len(); n > 0 {
			g.transient.At(n - 1).body = message.Detach(body)
		}
	}
}

// Note takes a word from a member.
func (gs *Groups) Note(note Note) {
	g := gs.of(note.Group)
	switch {
	case g.ended:
	case note.Kind == Unsubscribe && gs.Routes.Owner(g.self.Mailbox.ID) == nil:
		g.end()
	case !g.loaded:
		g.early = append(g.early, note)
	default:
		g.apply(note)
		if !g.woken {
			g.woken = true
			gs.noted = append(gs.noted, g)
		}
	}
}

// EndTurn lends what this turn's Notes have made room for.
func (gs *Groups) EndTurn() {
	for _, g := range gs.noted {
		g.woken = false
		g.Wake()
	}
	clear(gs.noted)
	gs.noted = gs.noted[:0]
}

// Busy reports whether EndTurn has work.
func (gs *Groups) Busy() bool { return len(gs.noted) > 0 }

func (g *group) apply(note Note) {
	i := slices.IndexFunc(g.members, func(m *member) bool { return m.seat == note.Seat })
	switch {
	case note.Kind == Unsubscribe:
		g.dropOrphanedPins()
	case note.Kind == Join:
		if i < 0 {
			i = len(g.members)
			g.members = append(g.members, newMember(note.Seat))
			g.resolvePins(note.Seat.Session.Mailbox.ID, note.Loan)
		}
		m := g.members[i]
		m.qos, m.window, m.paused = note.QoS, int(note.Window), false
	case i < 0:
	case note.Kind == Settle:
		g.settle(g.members[i], note.Loan)
	case note.Kind == Pause:
		g.members[i].paused = true
		g.takeBackWaiting(g.members[i])
	case note.Kind == Leave:
		g.leave(i, note.Loan)
	}
}

func (g *group) leave(i int, taken uint64) {
	m := g.members[i]
	g.members = slices.Delete(g.members, i, i+1)
	for m.loans.Len() > 0 {
		l := m.loans.Pop()
		if l.qos == 2 {
			g.cursor.Secure()
		}
		switch {
		case l.qos < 2 || l.number > taken:
			g.giveBack(l.item)
		case !m.seat.Session.Stored: // MQTT-4.8.2-5
			g.Host.Drop(g.self.Name, control.SubscriptionEnded, nil, 1)
		}
	}
	g.takeBackWaiting(m)
	if len(g.members) == 0 {
		g.dropTransient(control.Offline)
	}
}

func (g *group) giveBack(it item) {
	g.returned.Push(item{it.seq, message.Detach(it.body)})
}

// dropTransient drops the QoS 0 messages, which wait for nobody.
func (g *group) dropTransient(cause control.Cause) {
	count := g.transient.Len()
	g.transient, g.transientBytes = fifo.Queue[unstored]{}, 0
	for range g.returned.Len() {
		if it := g.returned.Pop(); it.seq != 0 {
			g.returned.Push(it)
		} else {
			count++
		}
	}
	g.Host.Drop(g.self.Name, cause, nil, count)
}

// end runs when the last member has unsubscribed. The backlog ends with it.
func (g *group) end() {
	g.dropTransient(control.SubscriptionEnded)
	g.cursor.Close(func() {})
	g.Clock.Cancel(&g.stallAlarm)
	g.Desk.Delete(g.self.Mailbox, g.self.Name)
	*g = group{Groups: g.Groups, self: g.self, cursor: g.cursor, ended: true}
}

// Fail reports a backlog that cannot be read. The group stops at that point, so
// that nothing is skipped, until its last member unsubscribes.
func (g *group) Fail(err error) {
	g.cursor.Halt()
	g.Host.Report(g.self.Name, err)
}
