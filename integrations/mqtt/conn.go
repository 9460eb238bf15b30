package mqtt

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eclipse/paho.golang/packets"
	"golang.org/x/sync/semaphore"
)

const (
	// inboxSize and inboxBytes bound what is received and not yet stored. Past them
	// the connection is not read.
	inboxSize  = 8 * receiveMaximum
	inboxBytes = 64 << 20
	leaveTime  = time.Second
)

var (
	errLeft   = errors.New("the bridge closed the connection")
	errSilent = errors.New("the broker has gone silent")
)

// conn is one connection. The sender and the receiver may use it at once.
type conn struct {
	terms
	socket net.Conn
	// life ends with the reason why the connection did.
	life context.Context
	end  context.CancelCauseFunc

	// answers are for the sender, and inbox for the receiver.
	answers chan packets.Packet
	inbox   chan received
	room    *semaphore.Weighted

	writing sync.Mutex
	// pings counts those sent, under writing, and pongs those answered.
	pings uint64
	pongs atomic.Uint64
	pong  chan struct{}
	// released says that the QoS 2 exchanges of earlier connections are finished, and
	// unused that there never were any. Both are the sender's.
	released, unused bool
}

type received struct {
	packet packets.Packet
	bytes  int64
}

func newConn(socket net.Conn, reader *bufio.Reader, t terms) *conn {
	c := &conn{
		terms: t, socket: socket, pong: make(chan struct{}, 1),
		answers: make(chan packets.Packet, t.inFlight+exactlyOnceIDs), inbox: make(chan received, inboxSize), room: semaphore.NewWeighted(inboxBytes),
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	context.AfterFunc(c.life, func() { _ = socket.Close() })
	go func() { c.end(c.read(reader)) }()
	go c.stayAlive()
	return c
}

func (c *conn) alive() bool { return c.life.Err() == nil }

func (c *conn) read(reader *bufio.Reader) error {
	for {
		frame, err := readFrame(reader)
		if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, context.DeadlineExceeded) {
			return errSilent
		}
		if err != nil {
			return fmt.Errorf("the connection was lost: %w", err)
		}
		packet, err := decode(frame, c.version)
		if err != nil {
			return err
		}
		switch p := packet.(type) {
		case *packets.Pingresp:
			c.pongs.Add(1)
			select {
			case c.pong <- struct{}{}:
			default:
			}
		case *packets.Puback, *packets.Pubrec, *packets.Pubcomp:
			select {
			case c.answers <- p:
			default:
				return errors.New("the broker acknowledges what was not sent")
			}
		case *packets.Publish, *packets.Pubrel, *packets.Suback, *packets.Unsuback:
			size := int64(min(len(frame), inboxBytes))
			if c.room.Acquire(c.life, size) != nil {
				return errLeft
			}
			select {
			case c.inbox <- received{p, size}:
			case <-c.life.Done():
				return errLeft
			}
		case *packets.Disconnect:
			return &refusal{"disconnected", p.ReasonCode}
		default:
			return errNotMQTT
		}
	}
}

func (c *conn) stayAlive() {
	ticker := time.NewTicker(c.keepAlive)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			c.ping()
		case <-c.life.Done():
			return
		}
	}
}

// ping returns the number that pongs will reach with its answer.
func (c *conn) ping() uint64 {
	c.writing.Lock()
	defer c.writing.Unlock()
	c.pings++
	_, _ = c.socket.Write([]byte{packets.PINGREQ << 4, 0}) // the reader notices a failure
	return c.pings
}

// write leaves it to the reader to notice a failure, as that may yet find the
// broker's reason. A write that hangs ends when the reader gives up.
func (c *conn) write(data []byte) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if _, err := c.socket.Write(data); err != nil {
		time.AfterFunc(leaveTime, func() { c.end(fmt.Errorf("the connection was lost: %w", err)) })
	}
}

func (c *conn) send(all ...packets.Packet) {
	var data bytes.Buffer
	for _, p := range all {
		if err := encode(&data, p, c.version); err != nil {
			c.end(err)
			return
		}
	}
	if data.Len() > 0 {
		c.write(data.Bytes())
	}
}

// disconnect says goodbye if that can be done at once.
func (c *conn) disconnect() {
	defer time.AfterFunc(leaveTime, func() { c.end(errLeft) }).Stop()
	if c.alive() {
		c.send(&packets.Disconnect{Properties: &packets.Properties{}})
	}
	c.end(errLeft)
	_ = c.socket.Close()
}

// watched is a socket that gives up on a peer from which no byte comes.
type watched struct {
	net.Conn
	patience time.Duration
}

func (w *watched) Read(into []byte) (int, error) {
	if err := w.SetReadDeadline(time.Now().Add(w.patience)); err != nil {
		return 0, err
	}
	return w.Conn.Read(into)
}
