package simulation

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"os"
	"slices"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/fleet"
)

const rightPassword = "right"

// guest is a client beside the fleet. Unlike those, it may be refused, blocked and
// deleted, and it keeps coming back. The world's books guard it and its callbacks.
type guest struct {
	// user and password have defaults that the guard accepts.
	id, user, password string
	clean              bool
	// stay, if set, bounds each connection, and absence the time between two.
	stay, absence time.Duration
	// wants is what it subscribes to, if it has a Filter.
	wants codec.Subscription
	// compose, if set, is asked for a message now and then, and may have none.
	compose func() *codec.Publish
	// These may be nil. onAnswer is told whether the message was sent more than once.
	onGrant   func()
	onMessage func(fleet.Message)
	onAnswer  func(id fleet.ID, reason codec.Reason, resent bool)

	leave  context.CancelFunc
	random *rand.Rand
	visits []*visit
	// granted says that its session has the subscription.
	granted bool
	// flights are its unfinished messages, each as the packet to send again.
	flights    []flight
	lastID     uint16
	unreleased map[uint16]fleet.ID
}

// visit is one of a guest's connections.
type visit struct {
	node            *node
	dialed          time.Time
	accepted, ended bool
	// reason is why it was refused or sent away.
	reason codec.Reason
}

type flight struct {
	id     uint16
	packet codec.Packet
}

// invite starts a guest.
func (w *world) invite(g *guest) *guest {
	ctx, leave := context.WithCancel(w.ctx)
	g.leave, g.random, g.unreleased = leave, w.dice(g.id+g.user), map[uint16]fleet.ID{}
	w.note(func() { w.guests = append(w.guests, g) })
	w.visiting.Go(func() {
		for w.pause(ctx, g.random, cmp.Or(g.absence, 100*time.Millisecond)) {
			g.visit(ctx, w)
		}
	})
	return g
}

func (g *guest) hello() codec.Connect {
	hello := codec.Connect{
		Version: codec.V5, ClientID: g.id, CleanStart: g.clean, HasUsername: true, HasPassword: true,
		Username: cmp.Or(g.user, "guest"), Password: []byte(cmp.Or(g.password, rightPassword)),
	}
	if !g.clean {
		hello.Properties = hello.Properties.AddNumber(codec.PropSessionExpiry, 24*60*60)
	}
	return hello
}

// current returns its connection, or nil if it has none that is accepted.
func (g *guest) current() *visit {
	if last := len(g.visits) - 1; last >= 0 && g.visits[last].accepted && !g.visits[last].ended {
		return g.visits[last]
	}
	return nil
}

func (g *guest) visit(ctx context.Context, w *world) {
	v := &visit{dialed: time.Now()}
	conn := w.connect(func(dice uint64) *node {
		v.node = w.pick(dice)
		return v.node
	})
	defer conn.Close()
	_, _ = conn.Write(new(g.hello()).Append(nil, codec.V5)) // if this fails, so does the reading
	w.note(func() { g.visits = append(g.visits, v) })
	defer w.note(func() { v.ended = true })

	var (
		unread         []byte
		leaveAt, wakes time.Time
	)
	packet, err := readPacket(conn, &unread)
	// Only now, or its CONNECT could begin a session after the last has been ended.
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	for ; err == nil || errors.Is(err, os.ErrDeadlineExceeded); packet, err = readPacket(conn, &unread) {
		var (
			replies []codec.Packet
			open    bool
		)
		w.note(func() {
			if packet != nil {
				replies, open = g.receive(v, packet)
			} else if open = g.stay == 0 || time.Now().Before(leaveAt); open {
				replies = g.publish()
			}
		})
		if !open {
			return
		}
		if _, greeted := packet.(*codec.Connack); greeted && g.stay > 0 {
			leaveAt = time.Now().Add(w.cluster.Alone(upTo(g.random, g.stay)))
			wakes = leaveAt
		}
		if g.compose != nil && (packet == nil || packet.Type() == codec.TypeConnack) {
			wakes = time.Now().Add(w.cluster.Alone(upTo(g.random, 300*time.Millisecond)))
		}
		var output []byte
		for _, reply := range replies {
			output = reply.Append(output, codec.V5)
		}
		_, _ = conn.Write(output)
		_ = conn.SetReadDeadline(wakes) // never fails
	}
}

func readPacket(conn net.Conn, unread *[]byte) (codec.Packet, error) {
	for {
		frame, size, err := codec.Split(*unread, codec.MaxPacketSize)
		if err != nil {
			return nil, err
		}
		if size > 0 && size <= len(*unread) {
			frame.Body, *unread = bytes.Clone(frame.Body), (*unread)[size:]
			return codec.Decode(frame, codec.V5)
		}
		data := slices.Grow(*unread, 256)
		n, err := conn.Read(data[len(data):cap(data)])
		if *unread = data[:len(data)+n]; err != nil {
			return nil, err
		}
	}
}

// publish returns a burst of new messages.
func (g *guest) publish() (packets []codec.Packet) {
	const window = 8
	for range min(1+g.random.IntN(3), window-len(g.flights)) {
		p := g.compose()
		if p == nil {
			break
		}
		if packets = append(packets, p); p.QoS > 0 {
			g.lastID++
			p.PacketID, g.flights = g.lastID, append(g.flights, flight{g.lastID, p})
		}
	}
	return packets
}

func (g *guest) receive(v *visit, packet codec.Packet) (replies []codec.Packet, open bool) {
	switch p := packet.(type) {
	case *codec.Connack:
		v.accepted, v.reason = !p.Reason.Failed(), p.Reason
		if !v.accepted {
			return nil, false
		}
		return g.resume(), true
	case *codec.Disconnect:
		v.reason = p.Reason
		return nil, false
	case *codec.Suback:
		if g.granted = !p.Reasons[0].Failed(); g.granted && g.onGrant != nil {
			g.onGrant()
		}
		return nil, g.granted
	case *codec.Publish:
		return g.take(p), true
	case *codec.Ack:
		return g.onAck(p), true
	}
	return nil, true
}

func (g *guest) resume() (packets []codec.Packet) {
	if g.granted = g.granted && !g.clean; g.wants.Filter != "" && !g.granted {
		packets = append(packets, &codec.Subscribe{PacketID: 1, Subscriptions: []codec.Subscription{g.wants}})
	}
	for _, f := range g.flights {
		if p, ok := f.packet.(*codec.Publish); ok {
			p.Dup = true
		}
		packets = append(packets, f.packet)
	}
	return packets
}

func (g *guest) take(p *codec.Publish) []codec.Packet {
	m := fleet.Describe(p)
	if _, repeated := g.unreleased[p.PacketID]; g.onMessage != nil && (p.QoS < 2 || !repeated) {
		g.onMessage(m)
	}
	switch p.QoS {
	case 1:
		return []codec.Packet{&codec.Ack{Kind: codec.TypePuback, PacketID: p.PacketID}}
	case 2:
		g.unreleased[p.PacketID] = m.ID
		return []codec.Packet{&codec.Ack{Kind: codec.TypePubrec, PacketID: p.PacketID}}
	}
	return nil
}

func (g *guest) onAck(a *codec.Ack) []codec.Packet {
	if a.Kind == codec.TypePubrel {
		delete(g.unreleased, a.PacketID)
		return []codec.Packet{&codec.Ack{Kind: codec.TypePubcomp, PacketID: a.PacketID}}
	}
	i := slices.IndexFunc(g.flights, func(f flight) bool { return f.id == a.PacketID })
	if p, ok := g.flights[i].packet.(*codec.Publish); ok {
		g.onAnswer(fleet.Describe(p).ID, a.Reason, p.Dup)
	}
	if a.Kind == codec.TypePubrec && !a.Reason.Failed() {
		g.flights[i].packet = &codec.Ack{Kind: codec.TypePubrel, PacketID: a.PacketID}
		return []codec.Packet{g.flights[i].packet}
	}
	g.flights = slices.Delete(g.flights, i, i+1)
	return nil
}
