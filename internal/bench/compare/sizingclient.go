package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/weirmq/weir/core/codec"
)

const (
	// sizingWidth is how many clients wait for an answer at once.
	sizingWidth    = 1000
	sizingPatience = time.Minute
)

// sizingClient counts the packets that it gets, and acknowledges messages.
type sizingClient struct {
	conn    *net.TCPConn
	arrived chan struct{}

	mu     sync.Mutex
	counts [16]int // by type
	ended  error
	// subscribes is how many it has sent.
	subscribes int
}

func dialSizing(ctx context.Context, url string, hello codec.Connect) (*sizingClient, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", strings.TrimPrefix(url, "tcp://"))
	if err != nil {
		return nil, err
	}
	c := &sizingClient{conn: conn.(*net.TCPConn), arrived: make(chan struct{}, 1)}
	go c.read()
	hello.Version = codec.V311
	if err = c.send(&hello); err == nil {
		err = c.await(ctx, codec.TypeConnack, 1)
	}
	if err != nil {
		c.close()
		return nil, fmt.Errorf("connect %s: %w", hello.ClientID, err)
	}
	return c, nil
}

func (c *sizingClient) send(packets ...codec.Packet) error {
	var data []byte
	for _, p := range packets {
		data = p.Append(data, codec.V311)
	}
	_, err := c.conn.Write(data)
	return err
}

func (c *sizingClient) read() {
	var err error
	for buffer, input := make([]byte, 2048), []byte(nil); err == nil; {
		var n int
		n, err = c.conn.Read(buffer)
		c.mu.Lock()
		if err == nil {
			input, err = c.take(append(input, buffer[:n]...))
		}
		c.ended = err
		c.mu.Unlock()
		select {
		case c.arrived <- struct{}{}:
		default:
		}
	}
}

// take returns the start of a packet that is left over.
func (c *sizingClient) take(input []byte) ([]byte, error) {
	var acks []codec.Packet
	for {
		frame, size, err := codec.Split(input, codec.MaxPacketSize)
		if err != nil || size == 0 || size > len(input) {
			if len(acks) > 0 {
				err = errors.Join(err, c.send(acks...))
			}
			return input, err
		}
		packet, err := codec.Decode(frame, codec.V311)
		switch p := packet.(type) {
		case *codec.Publish:
			acks = append(acks, &codec.Ack{Kind: codec.TypePuback, PacketID: p.PacketID})
		case *codec.Connack:
			if p.Reason.Failed() {
				err = fmt.Errorf("refused: %v", p.Reason)
			}
		}
		if err != nil {
			return nil, err
		}
		c.counts[frame.Type()]++
		input = input[size:]
	}
}

func (c *sizingClient) got(kind codec.Type) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.counts[kind], c.ended
}

// await returns once it has had so many packets of a type in all.
func (c *sizingClient) await(ctx context.Context, kind codec.Type, count int) error {
	for {
		got, ended := c.got(kind)
		if got >= count {
			return nil
		} else if ended != nil {
			return ended
		}
		select {
		case <-c.arrived:
		case <-time.After(sizingPatience):
			return fmt.Errorf("only %d of %d %v packets have come", got, count, kind)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (c *sizingClient) subscribe(ctx context.Context, filters ...string) error {
	c.subscribes++
	p := codec.Subscribe{PacketID: uint16(c.subscribes)}
	for _, filter := range filters {
		p.Subscriptions = append(p.Subscriptions, codec.Subscription{Filter: filter, QoS: 1})
	}
	if err := c.send(&p); err != nil {
		return err
	}
	return c.await(ctx, codec.TypeSuback, c.subscribes)
}

// close resets the connection, which frees its port at once.
func (c *sizingClient) close() {
	_ = c.conn.SetLinger(0)
	_ = c.conn.Close()
}

func (z *sizer) eachDevice(do func(i int) error) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(sizingWidth)
	for i := 0; i < len(z.devices) && failed.Err() == nil; i++ {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

func (z *sizer) connect(ctx context.Context, hello func(i int) codec.Connect) error {
	return z.eachDevice(func(i int) (err error) {
		z.devices[i], err = dialSizing(ctx, z.own.url, hello(i))
		return err
	})
}

func (z *sizer) hangUp() {
	for _, d := range z.devices {
		if d != nil {
			d.close()
		}
	}
}

func deviceTopic(device, kind int) string { return fmt.Sprintf("devices/%08d/command%d", device, kind) }

func (z *sizer) subscribe(ctx context.Context, first, count int) error {
	return z.eachDevice(func(i int) error {
		var filters []string
		for kind := range count {
			filters = append(filters, deviceTopic(i, first+kind))
		}
		return z.devices[i].subscribe(ctx, filters...)
	})
}

// publish sends each device one message.
func (z *sizer) publish(ctx context.Context) error {
	acked, err := z.watcher.got(codec.TypePuback)
	for first := 0; first < len(z.devices) && err == nil; first += sizingWidth {
		var packets []codec.Packet
		for i := first; i < min(first+sizingWidth, len(z.devices)); i++ {
			packets = append(packets, &codec.Publish{Topic: []byte(deviceTopic(i, 0)), Payload: make([]byte, 64), QoS: 1, PacketID: uint16(len(packets) + 1)})
		}
		if acked, err = acked+len(packets), z.watcher.send(packets...); err == nil {
			err = z.watcher.await(ctx, codec.TypePuback, acked)
		}
	}
	return err
}
