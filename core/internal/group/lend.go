package group

import (
	"hash/crc32"
	"slices"
	"time"

	"github.com/weirmq/weir/core/internal/fifo"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/stream"
)

const (
	// MaxWindow is the most loans that one member holds, and so the most that
	// wait on a member that has stopped reading.
	MaxWindow   = 256
	memberBytes = 4 << 20

	// By publisher, this much may wait for busy members before the group does.
	maxWaiting      = 4096
	maxWaitingBytes = 8 << 20
	// stallTime is how long a message may wait for its member while another is
	// idle, before that member's publishers go to the others.
	stallTime = 10 * time.Second
)

type member struct {
	Terms
	seat   Seat
	hash   uint32
	paused bool

	loans fifo.Queue[loan]
	bytes int

	waiting fifo.Queue[waitingItem]
	// stalled passes it over until it has settled every loan.
	stalled bool
}

type waitingItem struct {
	item
	since time.Duration
}

type loan struct {
	item
	number uint64
	qos    byte
}

func (m *member) room() int {
	if m.paused || m.bytes >= memberBytes {
		return 0
	}
	return max(0, int(m.Window)-m.loans.Len())
}

// Wake lends as much as the members have room for.
func (g *group) Wake() {
	if !g.loaded {
		return
	}
	for g.staged.Len() > 0 && g.cursor.Secured(g.staged.At(0).ticket) {
		g.Host.Lend(g.staged.Pop().loan)
	}
	step := g.lendInTurn
	if g.sticky {
		step = g.lendByPublisher
	}
	for g.hasNext() && step() {
	}
	room := 0
	if !g.hasNext() {
		for _, m := range g.members {
			room += m.room()
		}
	}
	g.cursor.Rest(room)
}

func (g *group) transientIsNext() bool {
	return g.transient.Len() > 0 && g.transient.At(0).after <= g.cursor.Place()
}

func (g *group) hasNext() bool {
	return g.returned.Len() > 0 || g.transientIsNext() || g.cursor.Peek() != nil
}

func (g *group) next() item {
	switch {
	case g.returned.Len() > 0:
		return g.returned.Pop()
	case g.transientIsNext():
		return item{body: g.popTransient()}
	default:
		e := g.cursor.Peek()
		g.cursor.Take()
		return item{e.Seq, e.Body}
	}
}

func (g *group) lendInTurn() bool {
	for range g.members {
		g.turn = (g.turn + 1) % len(g.members)
		if m := g.members[g.turn]; m.room() > 0 {
			g.lend(m, g.next())
			return true
		}
	}
	return false
}

func (g *group) lendByPublisher() bool {
	if g.waiting >= maxWaiting || g.waitingBytes >= maxWaitingBytes || g.memberFor(0) == nil {
		return false
	}
	it := g.next()
	var msg message.Message
	_ = msg.Parse(it.body) // the member reports a damaged one
	m := g.memberFor(crc32.ChecksumIEEE(msg.Sender.ClientID()))
	if m.waiting.Len() == 0 && m.room() > 0 {
		g.lend(m, it)
		return true
	}
	m.waiting.Push(waitingItem{it, g.Clock.Elapsed()})
	g.waiting++
	g.waitingBytes += len(it.body)
	if !g.stallAlarm.IsSet() {
		g.Clock.Set(&g.stallAlarm, stallTime)
	}
	return true
}

// memberFor chooses by rendezvous hashing, so a member that comes or goes moves
// only its own publishers.
func (g *group) memberFor(publisher uint32) *member {
	var (
		best      *member
		bestScore uint64
	)
	for _, m := range g.members {
		score := (uint64(m.hash)<<32 | uint64(publisher)) * 0x9E3779B97F4A7C15
		score = (score ^ score>>32) * 0xD6E8FEB86659FD93
		if !m.paused && !m.stalled && (best == nil || score > bestScore) {
			best, bestScore = m, score
		}
	}
	return best
}

func (g *group) lend(m *member, it item) {
	var msg message.Message
	_ = msg.Parse(it.body) // the member reports a damaged one
	g.lastLoan++
	l := Loan{Seat: m.seat, Number: g.lastLoan, QoS: min(msg.QoS, m.QoS), Body: it.body}
	m.loans.Push(loan{it, l.Number, l.QoS})
	m.bytes += len(it.body)

	var ticket stream.Ticket
	if l.QoS == 2 {
		ticket = g.cursor.Secure()
	}
	if ticket != 0 || g.staged.Len() > 0 {
		g.staged.Push(stagedLoan{l, ticket})
	} else {
		g.Host.Lend(l)
	}
}

func (g *group) settle(m *member, number uint64) {
	for i := range m.loans.Len() {
		if m.loans.At(i).number != number {
			continue
		}
		l := m.loans.Remove(i)
		if l.seq != 0 {
			g.cursor.Touch()
		}
		m.bytes -= len(l.body)
		m.stalled = m.stalled && m.loans.Len() > 0
		break
	}
	for m.waiting.Len() > 0 && m.room() > 0 {
		g.lend(m, g.popWaiting(m))
	}
}

func (g *group) popWaiting(m *member) item {
	it := m.waiting.Pop().item
	g.waiting--
	g.waitingBytes -= len(it.body)
	return it
}

func (g *group) takeBackWaiting(m *member) {
	for m.waiting.Len() > 0 {
		g.giveBack(g.popWaiting(m))
	}
}

// passOverStalled reassigns what has waited too long for a slow member.
func (g *group) passOverStalled() {
	soonest := stallTime
	idle := slices.ContainsFunc(g.members, func(m *member) bool { return !m.stalled && m.room() > 0 && m.waiting.Len() == 0 })
	for _, m := range g.members {
		if m.waiting.Len() == 0 {
			continue
		}
		switch left := m.waiting.At(0).since + stallTime - g.Clock.Elapsed(); {
		case left > 0:
			soonest = min(soonest, left)
		case idle:
			m.stalled = true
			g.takeBackWaiting(m)
		default:
			soonest = min(soonest, time.Second)
		}
	}
	if g.waiting > 0 {
		g.Clock.Set(&g.stallAlarm, soonest)
	}
	g.Wake()
}
