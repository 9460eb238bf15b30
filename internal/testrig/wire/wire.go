// Package wire is a packet-level MQTT client for tests. It sends exactly what
// it is told to, and holds all that it receives to the rules for a server.
//
// Read and Write return errors and may each run on a goroutine of their own.
// Everything else fails the test, and so belongs on the test's goroutine.
package wire

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
)

// Timeout bounds every wait. Reaching it is always a failure, never an answer.
const Timeout = 30 * time.Second

// ErrClosed is the end of the connection, however it came about.
var ErrClosed = errors.New("the connection was closed")

// Client is one connection to a broker.
type Client struct {
	Conn    net.Conn
	Version codec.Version
	// CompleteOldReleases answers and hides each PUBREL for a message of an
	// earlier connection, which a broker that crashed is free to repeat.
	CompleteOldReleases bool

	t      testing.TB
	rules  rules
	unread []byte
	// setAside are the messages that arrived while Await looked for an answer.
	setAside []*codec.Publish
	lastID   uint16
}

// Dial opens a TCP connection and sends nothing.
func Dial(t testing.TB, address string, version codec.Version) *Client {
	t.Helper()
	conn, err := net.DialTimeout("tcp", address, Timeout)
	if err != nil {
		t.Fatalf("dial: %v", err)
	}
	return New(t, conn, version)
}

// New speaks MQTT over conn, and closes it when the test ends.
func New(t testing.TB, conn net.Conn, version codec.Version) *Client {
	c := &Client{Conn: conn, Version: version, t: t}
	t.Cleanup(c.Close)
	return c
}

// Close drops the connection without a DISCONNECT.
func (c *Client) Close() { _ = c.Conn.Close() }

// Write sends packets in one write.
func (c *Client) Write(packets ...codec.Packet) error {
	return c.write(c.encode(packets), time.Now().Add(Timeout))
}

// WritePatiently is Write without a time-out, for a write that is meant to get stuck.
func (c *Client) WritePatiently(packets ...codec.Packet) error {
	return c.write(c.encode(packets), time.Time{})
}

func (c *Client) encode(packets []codec.Packet) (data []byte) {
	for _, p := range packets {
		c.rules.sent(p)
		data = p.Append(data, c.Version)
	}
	return data
}

func (c *Client) write(data []byte, deadline time.Time) error {
	if err := c.Conn.SetWriteDeadline(deadline); err != nil {
		return err
	}
	_, err := c.Conn.Write(data)
	return err
}

// Send sends packets in one write.
func (c *Client) Send(packets ...codec.Packet) {
	c.t.Helper()
	if err := c.Write(packets...); err != nil {
		c.t.Fatalf("send: %v", err)
	}
}

// SendRaw sends bytes as they are.
func (c *Client) SendRaw(data []byte) {
	c.t.Helper()
	if err := c.write(data, time.Now().Add(Timeout)); err != nil {
		c.t.Fatalf("send: %v", err)
	}
}

// Read returns the next packet, with any topic alias resolved. It fails with
// ErrClosed, on a time-out, or because the server broke a rule.
func (c *Client) Read() (codec.Packet, error) {
	if len(c.setAside) > 0 {
		p := c.setAside[0]
		c.setAside = c.setAside[1:]
		return p, nil
	}
	return c.readPacket()
}

func (c *Client) readPacket() (codec.Packet, error) {
	for {
		frame, size, err := c.readFrame()
		if err != nil {
			return nil, err
		}
		p, err := codec.Decode(frame, c.Version)
		if err != nil {
			return nil, fmt.Errorf("the server sent a bad %v: %w", frame.Type(), err)
		}
		if err := c.rules.received(p, size); err != nil {
			return nil, fmt.Errorf("the server sent %s: %w", Describe(p), err)
		}
		ack, ok := p.(*codec.Ack)
		if !ok || ack.Kind != codec.TypePubrel || !c.CompleteOldReleases || c.rules.isInFlight(ack.PacketID) {
			return p, nil
		}
		// If this write fails, the next read says why.
		_ = c.Write(&codec.Ack{Kind: codec.TypePubcomp, PacketID: ack.PacketID})
	}
}

// readFrame never reuses memory, so packets stay valid for the whole test.
func (c *Client) readFrame() (codec.Frame, int, error) {
	for {
		frame, size, err := codec.Split(c.unread, codec.MaxPacketSize)
		if err != nil {
			return frame, 0, fmt.Errorf("the server sent a bad header: %w", err)
		}
		have := len(c.unread)
		if size > 0 && size <= have {
			c.unread = c.unread[size:]
			return frame, size, nil
		}
		if have == cap(c.unread) {
			c.unread = slices.Grow(c.unread, max(size-have, 16<<10))
		}
		// This fails only on a closed connection, which Read reports.
		_ = c.Conn.SetReadDeadline(time.Now().Add(Timeout))
		started := time.Now()
		n, err := c.Conn.Read(c.unread[have:cap(c.unread)])
		c.unread = c.unread[:have+n]
		switch {
		case n > 0 || err == nil:
		case errors.Is(err, os.ErrDeadlineExceeded) || time.Since(started) >= Timeout:
			return frame, 0, fmt.Errorf("nothing arrived for %v: %w", Timeout, err)
		default:
			return frame, 0, fmt.Errorf("%w: %w", ErrClosed, err)
		}
	}
}
