package transport

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/coder/websocket"
)

var errTextFrame = errors.New("the client sent a WebSocket text frame; MQTT needs binary frames")

// webSocketConn joins binary messages into one stream, since packets need not
// align with frames (MQTT-6.0.0-2). Unlike websocket.NetConn it uses the
// socket's own deadlines, and needs no timer or context for each call.
type webSocketConn struct {
	net.Conn
	frames *websocket.Conn

	reading  sync.Mutex
	buffered *bufio.Reader // what frames reads from
	message  io.Reader     // nil between messages
	readErr  error

	// The write deadline is on the socket only during Write. Left there, it
	// would fail the pong that answers a later ping.
	deadlineMu    sync.Mutex
	writeDeadline time.Time
	writing       bool
}

func newWebSocketConn(conn net.Conn, buffered *bufio.Reader, frames *websocket.Conn) *webSocketConn {
	// Messages are streamed, so only the limit on packets matters.
	frames.SetReadLimit(-1)
	return &webSocketConn{Conn: conn, frames: frames, buffered: buffered}
}

func (c *webSocketConn) Read(p []byte) (int, error) {
	c.reading.Lock()
	defer c.reading.Unlock()
	for c.readErr == nil && len(p) > 0 {
		// Waiting here consumes nothing, so a time-out leaves the stream whole.
		if _, err := c.buffered.Peek(1); err != nil {
			return 0, err
		}
		n, err := c.readMessage(p)
		if websocket.CloseStatus(err) != -1 {
			err = io.EOF
		}
		// Bytes that come with an error are still masked.
		if c.readErr = err; err == nil && n > 0 {
			return n, nil
		}
	}
	return 0, c.readErr
}

// readMessage reads a frame's header or some of its payload, or ends a message.
func (c *webSocketConn) readMessage(p []byte) (int, error) {
	if c.message == nil {
		kind, message, err := c.frames.Reader(context.Background())
		if err == nil && kind != websocket.MessageBinary {
			err = errTextFrame // MQTT-6.0.0-1
		}
		c.message = message
		return 0, err
	}
	// The library waits until p is full or the frame ends, which would hold back
	// whole packets behind the rest of a long frame.
	n, err := c.message.Read(p[:min(len(p), c.buffered.Buffered())])
	if errors.Is(err, io.EOF) {
		c.message, err = nil, nil
	}
	return n, err
}

// Write sends p as one binary message.
func (c *webSocketConn) Write(p []byte) (int, error) {
	c.setWriting(true)
	defer c.setWriting(false)
	if err := c.frames.Write(context.Background(), websocket.MessageBinary, p); err != nil {
		return 0, err
	}
	return len(p), nil
}

func (c *webSocketConn) setWriting(writing bool) {
	c.deadlineMu.Lock()
	defer c.deadlineMu.Unlock()
	c.writing = writing
	var deadline time.Time
	if writing {
		deadline = c.writeDeadline
	}
	// This fails only on a closed socket, which the write reports.
	_ = c.Conn.SetWriteDeadline(deadline)
}

func (c *webSocketConn) SetWriteDeadline(t time.Time) error {
	c.deadlineMu.Lock()
	defer c.deadlineMu.Unlock()
	c.writeDeadline = t
	if !c.writing {
		return nil
	}
	return c.Conn.SetWriteDeadline(t)
}

func (c *webSocketConn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}

// Close sends a close frame and waits for the peer's. layeredConn wakes the
// reader first, and bounds the wait.
func (c *webSocketConn) Close() error {
	c.reading.Lock()
	defer c.reading.Unlock()
	status := websocket.StatusNormalClosure
	if errors.Is(c.readErr, errTextFrame) {
		status = websocket.StatusUnsupportedData
	}
	c.readErr = net.ErrClosed
	_ = c.SetReadDeadline(time.Time{})
	return c.frames.Close(status, "")
}
