package core_test

import (
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/weirmq/weir/core"
	"github.com/weirmq/weir/core/codec"
)

// memoryClient is a client that is its own connection. It has no goroutine and
// next to no state, so what a benchmark measures is the broker's.
type memoryClient struct {
	net.Conn // nil: the broker uses only the methods below
	// receive gets each packet, and flush follows each batch. They run one at a time.
	receive func(*memoryClient, codec.Frame)
	flush   func()
	rest    []byte

	mu      sync.Mutex
	changed sync.Cond
	output  []byte
	read    int // how much of output
	closed  bool
}

// join connects c, and subscribes it if there is a filter.
func (c *memoryClient) join(b *testing.B, broker *core.Broker, hello codec.Connect, filter string, qos byte) {
	c.changed.L = &c.mu
	hello.Version = codec.V311
	c.output = hello.Append(nil, codec.V311)
	if filter != "" {
		subscribe := codec.Subscribe{PacketID: 1, Subscriptions: []codec.Subscription{{Filter: filter, QoS: qos}}}
		c.output = subscribe.Append(c.output, codec.V311)
	}
	if !broker.Accept("plain", c) {
		b.Fatalf("there is no room for %s", hello.ClientID)
	}
}

func (c *memoryClient) send(packets []byte) {
	c.mu.Lock()
	c.output = append(c.output, packets...)
	c.mu.Unlock()
	c.changed.Signal()
}

func (c *memoryClient) Read(buffer []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.output) == 0 {
		if c.closed {
			return 0, io.EOF
		}
		c.changed.Wait()
	}
	n := copy(buffer, c.output[c.read:])
	if c.read += n; c.read == len(c.output) {
		if c.output, c.read = c.output[:0], 0; c.flush == nil && c.receive != nil {
			c.output = nil // an idle subscriber sends nothing more
		}
	}
	return n, nil
}

func (c *memoryClient) Write(data []byte) (int, error) {
	if c.receive == nil {
		return len(data), nil
	}
	input := data
	if len(c.rest) > 0 {
		input = append(c.rest, data...)
	}
	for {
		frame, size, err := codec.Split(input, codec.MaxPacketSize)
		if err != nil {
			return 0, err
		}
		if size == 0 || size > len(input) {
			break
		}
		c.receive(c, frame)
		input = input[size:]
	}
	if c.rest = append(c.rest[:0], input...); c.flush != nil {
		c.flush()
	}
	return len(data), nil
}

func (c *memoryClient) Close() error {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.changed.Signal()
	return nil
}

func (*memoryClient) SetReadDeadline(time.Time) error { return nil }
func (*memoryClient) SetDeadline(time.Time) error     { return nil }
