package bench

import (
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
)

// fakeBroker sends every message to every subscriber, unless a script interferes.
type fakeBroker struct {
	connack codec.Connack
	suback  codec.Reason // if zero, the QoS that was asked for
	// route returns what to deliver, given all messages so far.
	route func(received []codec.Publish) []codec.Publish
	// ack may change the first acknowledgement of a message, or withhold it.
	ack func(*codec.Ack) (send bool)
	// hangUpAt closes the connection that sends this message, counted from 1.
	hangUpAt int

	mutex       sync.Mutex
	version     codec.Version
	subscribers []net.Conn
	received    []codec.Publish
	sessions    map[string]bool // persistent ones, and whether they still exist
}

func (b *fakeBroker) start(t *testing.T) (address string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	b.sessions = map[string]bool{}
	var workers sync.WaitGroup
	workers.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			workers.Go(func() { b.serve(t, conn) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		workers.Wait()
	})
	return listener.Addr().String()
}

func (b *fakeBroker) serve(t *testing.T, conn net.Conn) {
	defer conn.Close()
	var input []byte
	chunk := make([]byte, 64<<10)
	for {
		frame, size, err := codec.Split(input, codec.MaxPacketSize)
		if err != nil {
			t.Errorf("the client sent a bad frame: %v", err)
			return
		}
		if size > 0 && size <= len(input) {
			if input = input[size:]; !b.handle(t, conn, frame) {
				return
			}
			continue
		}
		n, err := conn.Read(chunk)
		if err != nil {
			return
		}
		input = append(input, chunk[:n]...)
	}
}

func (b *fakeBroker) handle(t *testing.T, conn net.Conn, frame codec.Frame) (goOn bool) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	packet, err := codec.Decode(frame, b.version)
	if err != nil {
		t.Errorf("the client sent a bad %v: %v", frame.Type(), err)
		return false
	}
	switch p := packet.(type) {
	case *codec.Connect:
		b.version = p.Version
		if !p.CleanStart || b.sessions[p.ClientID] {
			b.sessions[p.ClientID] = !p.CleanStart
		}
		b.send(conn, &b.connack)
	case *codec.Subscribe:
		b.subscribers = append(b.subscribers, conn)
		b.send(conn, &codec.Suback{PacketID: p.PacketID, Reasons: []codec.Reason{max(b.suback, codec.Reason(p.Subscriptions[0].QoS))}})
	case *codec.Publish:
		b.publish(conn, p)
		return len(b.received) != b.hangUpAt
	case *codec.Ack:
		if next, ok := map[codec.Type]codec.Type{codec.TypePubrec: codec.TypePubrel, codec.TypePubrel: codec.TypePubcomp}[p.Kind]; ok {
			b.send(conn, &codec.Ack{Kind: next, PacketID: p.PacketID})
		}
	case *codec.Disconnect:
		return false
	}
	return true
}

func (b *fakeBroker) publish(from net.Conn, p *codec.Publish) {
	b.received = append(b.received, *p)
	if p.QoS > 0 {
		ack := codec.Ack{Kind: codec.TypePuback + codec.Type(p.QoS-1), PacketID: p.PacketID}
		if b.ack == nil || b.ack(&ack) {
			b.send(from, &ack)
		}
	}
	messages := []codec.Publish{*p}
	if b.route != nil {
		messages = b.route(b.received)
	}
	for _, subscriber := range b.subscribers {
		for _, message := range messages {
			b.send(subscriber, &message)
		}
	}
}

func (b *fakeBroker) send(conn net.Conn, p codec.Packet) {
	_, _ = conn.Write(p.Append(nil, b.version)) // the client may have left
}

func (b *fakeBroker) messages() []codec.Publish {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return slices.Clone(b.received)
}

// instead scripts a route: when message n arrives, those listed for n are
// delivered in its place. Messages are counted from 0.
func instead(script map[int][]int) func([]codec.Publish) []codec.Publish {
	return func(received []codec.Publish) (out []codec.Publish) {
		numbers, scripted := script[len(received)-1]
		if !scripted {
			numbers = []int{len(received) - 1}
		}
		for _, n := range numbers {
			out = append(out, received[n])
		}
		return out
	}
}

func deliverNothing([]codec.Publish) []codec.Publish { return nil }

// patience is used up only by a test that fails.
const patience = time.Minute

// lossPatience is waited out by a run that loses messages, and outlasts a stall.
const lossPatience = 6 * time.Second

// onePair sends 20 messages from one publisher to one subscriber.
func onePair(address string) Config {
	c := NewConfig(Workload{Name: "pair", Shape: Pairs, Publishers: 1, Subscribers: 1, Window: 8})
	c.URL, c.Messages, c.Timeout, c.Drain = address, 20, patience, patience
	return c
}

func mustRun(t *testing.T, c Config) *Result {
	t.Helper()
	result, err := Run(t.Context(), c)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// bothDrivers runs a test on epoll, where there is one, and on goroutines.
func bothDrivers(t *testing.T, test func(t *testing.T, portable bool)) {
	t.Helper()
	t.Run("native", func(t *testing.T) { test(t, false) })
	t.Run("portable", func(t *testing.T) { test(t, true) })
}
