// Package pubsub is the client behind `weir pub` and `weir sub`: one clean session
// that does one thing at a time, in any version of MQTT, and says why it was refused.
package pubsub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/bench/netloop"
)

// keepAlive is also how long the broker may stay silent.
const keepAlive = time.Minute

var errSilent = errors.New("the broker has not answered for a minute")

// Client is a connection. Its methods belong on one goroutine.
type Client struct {
	ctx     context.Context
	end     context.CancelCauseFunc
	version codec.Version
	conn    io.ReadWriter
	writing sync.Mutex
	input   []byte
}

// Connect returns a Client that lasts until ctx ends or it is closed.
func Connect(ctx context.Context, broker netloop.Target, hello codec.Connect) (_ *Client, err error) {
	c := &Client{version: hello.Version}
	c.ctx, c.end = context.WithCancelCause(ctx)
	defer func() {
		if err != nil {
			c.end(err)
		}
	}()
	stop := c.watch()
	c.conn, err = netloop.Dial(c.ctx, broker)
	if stop(); err != nil {
		return nil, fmt.Errorf("the broker at %s cannot be reached: %w", broker.URL, cmp.Or(context.Cause(c.ctx), err))
	}
	hello.CleanStart, hello.KeepAlive = true, uint16(keepAlive.Seconds())
	answer, err := ask[*codec.Connack](c, &hello)
	if err != nil {
		return nil, err
	}
	if answer.Reason.Failed() {
		return nil, refusal("refused the connection", answer.Reason, answer.Properties)
	}
	interval := keepAlive
	if seconds, _ := answer.Properties.Number(codec.PropServerKeepAlive); seconds > 0 {
		interval = min(interval, time.Duration(seconds)*time.Second)
	}
	go c.ping(interval / 2)
	return c, nil
}

// Close says goodbye, if it still can.
func (c *Client) Close() {
	_ = c.send(&codec.Disconnect{})
	c.end(nil)
}

func (c *Client) ping(interval time.Duration) {
	for ticks := time.Tick(interval); ; {
		select {
		case <-c.ctx.Done():
			return
		case <-ticks:
			_ = c.send(codec.Pingreq{}) // the next read fails too
		}
	}
}

// watch ends the connection unless stop is called in time.
func (c *Client) watch() (stop func() bool) {
	return time.AfterFunc(keepAlive, func() { c.end(errSilent) }).Stop
}

func (c *Client) send(p codec.Packet) error {
	c.writing.Lock()
	defer c.writing.Unlock()
	defer c.watch()()
	_, err := c.conn.Write(p.Append(nil, c.version))
	return err
}

// receive returns a packet that is valid until the next call.
func (c *Client) receive() (codec.Packet, error) {
	for {
		frame, size, err := codec.Split(c.input, codec.MaxPacketSize)
		if err != nil {
			return nil, fmt.Errorf("the answer is not MQTT; check the URL's scheme and port: %w", err)
		}
		if size > 0 && size <= len(c.input) {
			c.input = c.input[size:]
			p, err := codec.Decode(frame, c.version)
			if goodbye, ok := p.(*codec.Disconnect); ok && err == nil {
				err = refusal("disconnected this client", goodbye.Reason, goodbye.Properties)
			}
			return p, err
		}
		c.input = slices.Grow(c.input, 32<<10)
		stop := c.watch()
		n, err := c.conn.Read(c.input[len(c.input):cap(c.input)])
		stop()
		if c.input = c.input[:len(c.input)+n]; n == 0 && err != nil {
			return nil, cmp.Or(context.Cause(c.ctx), fmt.Errorf("the broker closed the connection; its log says why: %w", err))
		}
	}
}

// ask sends a packet, and waits for one of type A.
func ask[A codec.Packet](c *Client, question codec.Packet) (answer A, err error) {
	_ = c.send(question) // if the broker has closed, what it sent before says why
	for {
		p, err := c.receive()
		if answer, ok := p.(A); ok || err != nil {
			return answer, err
		}
	}
}

func refusal(what string, reason codec.Reason, properties codec.Properties) error {
	if text, ok := properties.Data(codec.PropReasonString); ok {
		return fmt.Errorf("the broker %s: %v: %q", what, reason, text)
	}
	return fmt.Errorf("the broker %s: %v", what, reason)
}
