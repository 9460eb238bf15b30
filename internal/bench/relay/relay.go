// Package relay is the least that can stand between the clients of a workload,
// and so the limit of any broker on a machine. It answers the handshakes,
// acknowledges QoS 1 at once and copies each PUBLISH as it came. It stores nothing,
// checks nothing, and looks for a publisher's subscribers only once.
package relay

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/bench/netloop"
)

const (
	// writeSize is the output that is written without waiting for the turn's end.
	writeSize = 64 << 10
	tick      = 50 * time.Millisecond
)

// Serve relays on a port of 127.0.0.1 until ctx ends. It needs Linux.
func Serve(ctx context.Context, port int) error {
	subscribers := map[string][]*netloop.Conn{}
	loop, err := netloop.Listen(port, func(c *netloop.Conn) netloop.Handler { return &peer{conn: c, subscribers: subscribers} })
	if err != nil {
		return err
	}
	defer loop.Close()
	for ctx.Err() == nil {
		// The deadline moves once a tick, so that its timer is seldom set.
		if err := loop.Poll(netloop.Now().Truncate(tick) + tick); err != nil {
			return err
		}
	}
	return nil
}

// peer is one client.
type peer struct {
	conn    *netloop.Conn
	version codec.Version
	// subscribers are all that there are, by their filter without its last level.
	subscribers map[string][]*netloop.Conn
	audience    []*netloop.Conn
}

func (p *peer) Writable()    {}
func (p *peer) Closed(error) {}

// Received forwards each unbroken run of PUBLISH packets with one copy.
func (p *peer) Received(data []byte, _ time.Duration) (used int, err error) {
	run := 0
	for {
		frame, size, err := codec.Split(data[used:], codec.MaxPacketSize)
		if err != nil || size == 0 || size > len(data)-used {
			p.forward(data[run:used])
			return used, err
		}
		if frame.Type() == codec.TypePublish {
			err = p.take(frame)
		} else {
			p.forward(data[run:used])
			if run = used + size; frame.Type() != codec.TypePuback {
				err = p.answer(frame)
			}
		}
		if used += size; err != nil {
			return 0, err
		}
	}
}

func (p *peer) take(frame codec.Frame) error {
	const qosFlags = 0x06
	if p.audience != nil && frame.Header&qosFlags == 0 {
		return nil
	}
	var message codec.Publish
	if err := message.Decode(frame, p.version); err != nil {
		return err
	}
	if p.audience == nil {
		p.audience = p.subscribers[parent(string(message.Topic))]
	}
	if message.QoS > 0 {
		ack := codec.Ack{Kind: codec.TypePuback, PacketID: message.PacketID}
		p.conn.Out = ack.Append(p.conn.Out, p.version)
		p.conn.Queue()
	}
	return nil
}

func (p *peer) forward(packets []byte) {
	if len(packets) == 0 {
		return
	}
	for _, to := range p.audience {
		if to.Out = append(to.Out, packets...); len(to.Out) >= writeSize {
			to.Flush()
		}
		to.Queue()
	}
}

func (p *peer) answer(frame codec.Frame) error {
	packet, err := codec.Decode(frame, p.version)
	if err != nil {
		return err
	}
	var answer codec.Packet
	switch asked := packet.(type) {
	case *codec.Connect:
		p.version, answer = asked.Version, &codec.Connack{}
	case *codec.Subscribe:
		wanted := asked.Subscriptions[0]
		p.subscribers[parent(wanted.Filter)] = append(p.subscribers[parent(wanted.Filter)], p.conn)
		answer = &codec.Suback{PacketID: asked.PacketID, Reasons: []codec.Reason{codec.Reason(wanted.QoS)}}
	case *codec.Pingreq:
		answer = &codec.Pingresp{}
	default:
		return fmt.Errorf("%v ends the connection", frame.Type())
	}
	p.conn.Out = answer.Append(p.conn.Out, p.version)
	p.conn.Queue()
	return nil
}

func parent(topic string) string { return topic[:strings.LastIndexByte(topic, '/')+1] }
