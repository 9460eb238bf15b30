package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/codec"
)

const (
	// tick is how often an idle client looks for something to do.
	tick = 5 * time.Millisecond
	// A restless client's stays and absences are at most this long.
	longestStay    = 600 * time.Millisecond
	longestAbsence = 250 * time.Millisecond
	// longestSilence is what an impatient client puts up with.
	longestSilence = 2 * time.Second
)

// client plays one role. Its session state outlives its connections.
type client struct {
	role
	fleet  *Fleet
	random *rand.Rand
	publisher
	subscriber
	attempts int
	// settled says that it is connected to a live broker and has nothing left to do.
	settled atomic.Bool
	// barred asks it to stay away, and absent says that it does.
	barred, absent atomic.Bool
	// resumed, if there are abandoned connections, is closed at the next CONNACK.
	resumed chan struct{}

	visit
}

// visit is the state of one connection.
type visit struct {
	// entry is its place in the History.
	entry            int
	output           []byte
	leaveAt, heardAt time.Time

	accepted, disconnected, dismissed, abandoned, pinged, ponged bool
}

func (c *client) run(ctx context.Context) error {
	for ctx.Err() == nil {
		left, err := c.connect(ctx)
		if err != nil && ctx.Err() == nil {
			return err
		}
		if left {
			select {
			case <-time.After(c.linger(longestAbsence) * time.Duration(c.random.IntN(2))):
			case <-ctx.Done():
			}
		}
		c.stayAway(ctx)
	}
	return nil
}

func (c *client) upTo(d time.Duration) time.Duration { return time.Duration(c.random.Int64N(int64(d))) }

// linger is upTo for the time until a client changes its mind.
func (c *client) linger(d time.Duration) time.Duration {
	return c.upTo(d * time.Duration(max(1, c.fleet.options.Calm)))
}

func (c *client) send(p codec.Packet) { c.output = p.Append(c.output, c.version) }

func (c *client) noteConnection(event func(*Connection, Moment)) {
	c.fleet.note(func(h *History, now Moment) { event(&h.Connections[c.entry], now) })
}

// connect lasts for one connection, and reports whether the client chose to end it.
func (c *client) connect(ctx context.Context) (left bool, err error) {
	c.visit = visit{}
	c.greet()
	conn, err := c.fleet.dial(ctx)
	if err != nil {
		return false, err
	}
	in := startReading(ctx, conn, c.version)
	defer func() {
		c.settled.Store(false)
		c.noteConnection(func(entry *Connection, now Moment) { entry.Ended = now })
		c.forgetSession()
		if c.abandoned {
			c.abandon(conn, in)
		} else {
			in.close()
		}
	}()

	ticker := time.NewTicker(c.tick())
	defer ticker.Stop()
	for {
		if len(c.output) > 0 {
			_, _ = conn.Write(c.output) // if this fails, so does the reading
			c.output = c.output[:0]
		}
		select {
		case <-ticker.C:
		case packets, open := <-in.packets:
			if !open {
				return c.disconnected, in.malformed
			}
			c.heardAt = time.Now()
			for _, p := range packets {
				if err := c.receive(p); err != nil || c.dismissed {
					return c.dismissed, err
				}
			}
		}
		if c.accepted && !c.disconnected && !c.act() {
			return true, nil
		}
	}
}

// tick is longer on a simulated clock for those that have little to be on time for.
func (c *client) tick() time.Duration {
	simulated := c.fleet.options.Tick
	if c.window == 0 {
		simulated *= 5
	}
	return cmp.Or(simulated, tick)
}

func (c *client) greet() {
	c.attempts++
	connect := &codec.Connect{Version: c.version, ClientID: c.name, CleanStart: c.clean}
	if o := c.fleet.options; o.Username != "" {
		connect.HasUsername, connect.Username = true, o.Username
		connect.HasPassword, connect.Password = true, []byte(o.Password)
	}
	if !c.clean {
		connect.Properties = connect.Properties.AddNumber(codec.PropSessionExpiry, 24*60*60)
	}
	if c.receiveMaximum > 0 {
		connect.Properties = connect.Properties.AddNumber(codec.PropReceiveMaximum, c.receiveMaximum)
	}
	var will *Message
	if c.will {
		p := &codec.Publish{Topic: []byte("will/" + c.name), Payload: payload(ID{c.name, c.attempts}, 64, c.random), QoS: 2}
		will, connect.Will = new(Describe(p)), &codec.Will{Topic: string(p.Topic), Payload: p.Payload, QoS: p.QoS}
		if c.willDelay > 0 {
			connect.ClientID = will.String()
			connect.Will.Properties = connect.Will.Properties.AddNumber(codec.PropWillDelay, c.willDelay)
		}
	}
	c.fleet.note(func(h *History, now Moment) {
		c.entry = add(&h.Connections, Connection{Client: connect.ClientID, Clean: c.clean, Will: will, Dialed: now})
	})
	c.send(connect)
}

func (c *client) receive(packet codec.Packet) error {
	if c.accepted == (packet.Type() == codec.TypeConnack) {
		return errors.New("CONNACK must come first, and once (MQTT-3.2.0-1, MQTT-3.2.0-2)")
	}
	if c.disconnected {
		return nil // it may no longer answer, so the broker has to repeat this
	}
	switch p := packet.(type) {
	case *codec.Connack:
		return c.onConnack(p)
	case *codec.Publish:
		c.onPublish(p)
		return nil
	case *codec.Ack:
		if p.Kind == codec.TypePubrel {
			c.onRelease(p.PacketID)
			return nil
		}
		return c.onAck(p)
	case *codec.Suback:
		return c.onSuback(p)
	case *codec.Unsuback:
		return c.onUnsuback(p)
	case *codec.Disconnect:
		c.dismiss(p.Reason)
		return nil
	case *codec.Pingresp:
		c.ponged = true
		return nil
	default:
		return fmt.Errorf("unexpected %v: %+v", p.Type(), p)
	}
}

func (c *client) onConnack(p *codec.Connack) error {
	if p.Reason.Failed() {
		c.dismiss(p.Reason)
		if p.Reason != codec.ServerUnavailable && p.Reason != codec.UseAnotherServer { // trying again would not help
			return fmt.Errorf("the connection was refused: %v", p.Reason)
		}
		return nil
	}
	c.accepted, c.leaveAt = true, time.Now().Add(c.linger(longestStay))
	c.noteConnection(func(entry *Connection, now Moment) { entry.Accepted, entry.SessionPresent = now, p.SessionPresent })
	if c.resumed != nil {
		close(c.resumed)
		c.resumed = nil
	}
	c.resendFlights()
	c.sendRequest()
	return nil
}

// dismiss ends a connection at the broker's word, which Check judges.
func (c *client) dismiss(reason codec.Reason) {
	c.dismissed = true
	c.noteConnection(func(entry *Connection, _ Moment) { entry.Dismissal = reason })
}

// act does what is due. It returns false to drop the connection, with all that
// is unsent.
func (c *client) act() bool {
	if c.fleet.draining.Load() {
		if !c.pinged {
			c.pinged = true
			c.send(&codec.Pingreq{})
		}
		c.subscribe(false)
		c.settled.Store(c.ponged && len(c.flights) == 0 && c.request == nil)
		return true
	}
	if c.mustLeave() {
		return false
	}
	if c.impatient && time.Since(c.heardAt) > longestSilence {
		c.abandoned = true
		return false
	}
	if c.restless && time.Now().After(c.leaveAt) {
		if way := c.random.IntN(3); way > 0 {
			c.abandoned = way == 2
			return false
		}
		c.disconnected = true
		c.noteConnection(func(entry *Connection, now Moment) { entry.Disconnected = now })
		c.send(&codec.Disconnect{})
		return true
	}
	c.subscribe(true)
	c.publish()
	return true
}
