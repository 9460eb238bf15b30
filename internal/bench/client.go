package bench

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/bench/netloop"
)

const (
	// sessionExpiry, in seconds, ends an MQTT 5 session that a killed run left.
	sessionExpiry = 3600
	// packetSlack is what a packet may hold beyond the payload.
	packetSlack = 256 << 10
)

var errHungUp = errors.New("the broker closed the connection")

type clientState int

const (
	connecting clientState = iota
	subscribing
	ready
	leaving
	closed
	deaf // it has stopped reading, and the broker may drop it
)

// role is what a client does once it is connected.
type role interface {
	handle(frame codec.Frame, now time.Duration) error
	writable()
}

// client is one MQTT connection, from CONNECT to DISCONNECT.
type client struct {
	fleet      *fleet
	id         string
	persistent bool
	filter     string // if empty, it does not subscribe
	role       role   // if nil, it only connects
	stalls     bool   // once it has subscribed

	conn           *netloop.Conn
	state          clientState
	receiveMaximum int
}

func (c *client) dial() (err error) {
	f := c.fleet
	target := 0
	if c.filter != "" {
		target = len(f.targets) - 1
	}
	if c.conn, err = f.loop.Dial(target, c); err != nil {
		return err
	}
	connect := &codec.Connect{
		Version: f.version, ClientID: c.id, CleanStart: !c.persistent, KeepAlive: uint16(keepAlive / time.Second),
		HasUsername: f.config.Username != "", Username: f.config.Username,
		HasPassword: f.config.Password != "", Password: []byte(f.config.Password),
	}
	if c.persistent {
		connect.Properties = connect.Properties.AddNumber(codec.PropSessionExpiry, sessionExpiry)
	}
	c.send(connect)
	return nil
}

func (c *client) send(p codec.Packet) {
	c.conn.Out = p.Append(c.conn.Out, c.fleet.version)
	c.conn.Queue()
}

// acknowledge is send for the packets that must not allocate.
func (c *client) acknowledge(kind codec.Type, packetID uint16) {
	ack := codec.Ack{Kind: kind, PacketID: packetID}
	c.conn.Out = ack.Append(c.conn.Out, c.fleet.version)
	c.conn.Queue()
}

func (c *client) ping() {
	if c.state == ready {
		c.send(&codec.Pingreq{})
	}
}

// disconnect reports whether the broker is now expected to close the connection.
func (c *client) disconnect() bool {
	if c.state >= closed {
		return false
	}
	accepted := c.state != connecting
	c.state = leaving
	if accepted {
		c.send(&codec.Disconnect{})
	}
	return accepted
}

// Received implements netloop.Handler.
func (c *client) Received(data []byte, now time.Duration) (used int, err error) {
	if c.state >= leaving {
		return len(data), nil
	}
	limit := c.fleet.config.Size + packetSlack
	for used < len(data) {
		frame, size, err := codec.Split(data[used:], limit)
		if err != nil {
			return 0, fmt.Errorf("the answer is not valid MQTT: %w", err)
		}
		if size == 0 || size > len(data)-used {
			break
		}
		used += size
		if kind := frame.Type(); kind >= codec.TypePublish && kind <= codec.TypePubcomp && c.state != connecting && c.role != nil {
			err = c.role.handle(frame, now)
		} else {
			err = c.control(frame)
		}
		if err != nil {
			return 0, err
		}
	}
	return used, nil
}

// Writable implements netloop.Handler.
func (c *client) Writable() {
	if c.state == ready && c.role != nil {
		c.role.writable()
	}
}

// Closed implements netloop.Handler.
func (c *client) Closed(err error) {
	if c.state == deaf {
		return
	}
	f := c.fleet
	if c.state != leaving && f.failure == nil {
		if errors.Is(err, io.EOF) {
			err = fmt.Errorf("%w (%w)", errHungUp, err)
		}
		f.failure = fmt.Errorf("client %q: %w", c.id, err)
	}
	c.state = closed
	f.closed++
}

func unexpected(frame codec.Frame) error {
	return fmt.Errorf("the broker sent an unexpected %v", frame.Type())
}
