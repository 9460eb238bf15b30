package group

import (
	"github.com/weirmq/weir/core/internal/alarm"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/fifo"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/message"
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
	Queues   *limits.Queues
	Strategy Strategy

	running map[*dispatch.Destination]*group
	// noted have had Notes this turn. They lend once, at its end.
	noted []*group
}

type group struct {
	*Groups
	self   *dispatch.Destination
	cursor *stream.Cursor

	// early are the Notes that came before the mailbox was loaded.
	early                         []Note
	loaded, woken, sticky, failed bool

	members []*member
	turn    int
	// lastLoan numbers the loans, across restarts.
	lastLoan uint64

	// returned come first, then transient and the mailbox in the order logged.
	returned      fifo.Queue[item]
	transient     fifo.Queue[unstored]
	transientSize limits.Queue
	// staged wait for a save that names the member of a QoS 2 loan among them.
	staged fifo.Queue[stagedLoan]
	// pinned are the QoS 2 loans of members that have no seat, until they say
	// whether they took them.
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

// of returns the running group, or nil if it has ended or runs on another node.
func (gs *Groups) of(d *dispatch.Destination) *group {
	if g := gs.running[d]; g != nil {
		return g
	}
	term, leads := gs.Host.Term(d.Name)
	if !leads || gs.Routes.Owner(d.Mailbox.ID) == nil {
		return nil
	}
	g := &group{Groups: gs, self: d}
	g.sticky = gs.Strategy.For(d.Mailbox.Kind) == ByPublisher
	g.stallAlarm.Ring = g.passOverStalled
	g.cursor = gs.Desk.Open(d.Mailbox, term, g, true)
	g.cursor.Load(g.resume)
	if gs.running == nil {
		gs.running = map[*dispatch.Destination]*group{}
	}
	gs.running[d] = g
	return g
}

// Deliver takes what a dispatcher has for a group.
func (gs *Groups) Deliver(d *dispatch.Delivery) {
	g := gs.of(d.To)
	if g == nil {
		gs.Host.Drop(d.To.Name, control.Offline, nil, len(d.Transient))
		return
	}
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
	if g := gs.of(to); g != nil {
		g.offer(msg.Own())
	}
}

func (g *group) offer(body []byte) {
	switch {
	case len(g.members) == 0 && len(g.early) == 0:
		g.Host.Drop(g.self.Name, control.Offline, nil, 1)
	case g.Queues.Full(&g.transientSize, g.Limits):
		g.Host.Drop(g.self.Name, control.QueueFull, nil, 1)
	default:
		g.transient.Push(unstored{body, g.cursor.End()})
		g.Queues.Add(&g.transientSize, body, 0)
		g.Wake()
		if n := g.transient.Len(); n > 0 {
			g.transient.At(n - 1).body = message.Detach(body)
		}
	}
}

// Note takes a word from a member.
func (gs *Groups) Note(note Note) {
	if note.Kind == Unsubscribe && gs.Routes.Owner(note.Group.Mailbox.ID) == nil {
		gs.end(note.Group)
		return
	}
	g := gs.of(note.Group)
	if g == nil {
		return
	}
	if note.Kind == Join && (!note.parts() || g.failed) {
		gs.Host.Lend(Loan{Seat: note.Seat, Number: Welcome})
	}
	if !g.loaded {
		g.early = append(g.early, note)
		return
	}
	g.apply(note)
	if !g.woken {
		g.woken = true
		gs.noted = append(gs.noted, g)
	}
}

// end follows the last member's unsubscribe. The backlog ends with the group.
func (gs *Groups) end(d *dispatch.Destination) {
	if g := gs.running[d]; g != nil {
		g.stop(control.SubscriptionEnded)
	}
	if _, leads := gs.Host.Term(d.Name); leads {
		gs.Desk.Delete(d.Mailbox, d.Name)
	}
}

// Resign saves and stops the groups that this node no longer runs.
func (gs *Groups) Resign() {
	for _, g := range gs.inOrder() {
		if _, leads := gs.Host.Term(g.self.Name); !leads {
			g.stop(control.Offline)
		}
	}
}

func (g *group) stop(cause control.Cause) {
	g.dropTransient(cause)
	g.cursor.Close(func() {})
	g.Clock.Cancel(&g.stallAlarm)
	g.loaded = false
	delete(g.running, g.self)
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

func (g *group) giveBack(it item) {
	g.returned.Push(item{it.seq, message.Detach(it.body)})
}

func (g *group) popTransient() []byte {
	body := g.transient.Pop().body
	g.Queues.Remove(&g.transientSize, body, 0)
	return body
}

// dropTransient drops the QoS 0 messages, which wait for nobody.
func (g *group) dropTransient(cause control.Cause) {
	count := g.transient.Len()
	for range count {
		g.popTransient()
	}
	for range g.returned.Len() {
		if it := g.returned.Pop(); it.seq != 0 {
			g.returned.Push(it)
		} else {
			count++
		}
	}
	g.Host.Drop(g.self.Name, cause, nil, count)
}

// Fail reports a damaged backlog. The group stops at that point, so that nothing
// is skipped, until its last member unsubscribes. None must wait for a save to do so.
func (g *group) Fail(err error) {
	g.cursor.Halt()
	g.Host.Report(g.self.Name, err)
	g.failed = true
	for _, note := range g.early {
		if note.parts() {
			g.Host.Lend(Loan{Seat: note.Seat, Number: Welcome})
		}
	}
	for range g.staged.Len() {
		if staged := g.staged.Pop(); staged.loan.Number == Welcome {
			g.Host.Lend(staged.loan)
		} else {
			g.staged.Push(staged)
		}
	}
}
