//go:build unix

package e2e

import (
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// stormDevice has a persistent session, a subscription and a will. Unlike a wire.Client
// it is light enough for thousands, and returns all its errors.
type stormDevice struct {
	id     string
	conn   net.Conn
	unread []byte
}

func (d *stormDevice) send(packet codec.Packet) error {
	_, err := d.conn.Write(packet.Append(nil, codec.V5))
	return err
}

func (d *stormDevice) read() (codec.Packet, error) {
	for {
		frame, size, err := codec.Split(d.unread, codec.MaxPacketSize)
		if err != nil {
			return nil, err
		}
		if size > 0 && size <= len(d.unread) {
			d.unread = d.unread[size:]
			return codec.Decode(frame, codec.V5)
		}
		d.unread = slices.Grow(d.unread, 256)
		_ = d.conn.SetReadDeadline(time.Now().Add(weir.Patience)) // the read reports a closed socket
		n, err := d.conn.Read(d.unread[len(d.unread):cap(d.unread)])
		if err != nil {
			return nil, err
		}
		d.unread = d.unread[:len(d.unread)+n]
	}
}

// stormAwait passes over other packets, such as repeats.
func stormAwait[P codec.Packet](d *stormDevice, wanted func(P) bool) (P, error) {
	for {
		packet, err := d.read()
		if p, ok := packet.(P); err != nil || ok && (wanted == nil || wanted(p)) {
			return p, err
		}
	}
}

func (d *stormDevice) hangUp() {
	if d.conn != nil {
		_ = d.conn.(*net.TCPConn).SetLinger(0) // or the system would run out of ports
		_ = d.conn.Close()
	}
}

func (d *stormDevice) connect(address, lastWords string) (connack *codec.Connack, err error) {
	if d.conn, err = net.DialTimeout("tcp", address, weir.Patience); err != nil {
		return nil, err
	}
	d.unread = nil
	err = d.send(&codec.Connect{
		Version: codec.V5, ClientID: d.id, Properties: codec.Properties(nil).AddNumber(codec.PropSessionExpiry, 3600),
		Will: &codec.Will{Topic: "wills/" + d.id, Payload: []byte(lastWords), QoS: 1},
	})
	if err == nil {
		connack, err = stormAwait[*codec.Connack](d, nil)
	}
	if err == nil && connack.Reason.Failed() {
		err = errors.New(wire.Describe(connack))
	}
	return connack, err
}

// storm is a fleet that does everything at the same moment.
type storm struct {
	t       *testing.T
	broker  *weir.Broker
	devices []stormDevice
}

// wave has every device connect, of which atOnce may be doing so, and then take its step.
func (s *storm) wave(name string, atOnce int, step func(d, before *stormDevice, present bool) error) {
	s.t.Helper()
	var (
		all             sync.WaitGroup
		failed, retries atomic.Int64
		room, began     = make(chan struct{}, atOnce), time.Now()
	)
	for i := range s.devices {
		all.Go(func() {
			room <- struct{}{}
			defer func() { <-room }()
			d, before := &s.devices[i], s.devices[i]
			connack, err := d.connect(s.broker.Addr("mqtt"), name)
			// The system resets some when its queue overflows, and devices try again.
			for ; err != nil && time.Since(began) < weir.Patience; retries.Add(1) {
				d.hangUp()
				connack, err = d.connect(s.broker.Addr("mqtt"), name)
			}
			if err == nil {
				err = step(d, &before, connack.SessionPresent)
			}
			if err != nil && failed.Add(1) == 1 {
				s.t.Errorf("%s: %s: %v", name, d.id, err)
			}
		})
	}
	if all.Wait(); failed.Load() > 0 {
		s.t.Fatalf("%s: %d devices failed", name, failed.Load())
	}
	s.t.Logf("%s: %d devices in %v, with %d retries", name, len(s.devices), time.Since(began).Round(time.Millisecond), retries.Load())
}

// resumeWith requires a device to find its session, and a message in it.
func (d *stormDevice) resumeWith(present bool, order string) error {
	if !present {
		return errors.New("its session is gone")
	}
	p, err := stormAwait(d, func(p *codec.Publish) bool { return string(p.Payload) == order })
	if err != nil {
		return err
	}
	return d.send(&codec.Ack{Kind: codec.TypePuback, PacketID: p.PacketID})
}

func (s *storm) order(text string) {
	s.t.Helper()
	publisher := connect(s.t, s.broker.Addr("mqtt"))
	publisher.Publish(message("orders", text, false))
	leave(publisher)
}

// expectWills requires one from every connection of a wave.
func (s *storm) expectWills(wave string) {
	s.t.Helper()
	watcher, seen := resume(s.t, s.broker.Addr("mqtt"), "watcher", true), map[string]bool{}
	for len(seen) < len(s.devices) {
		if will := watcher.Receive(); string(will.Payload) == wave {
			seen[string(will.Topic)] = true
		}
	}
	watcher.Close()
}

func (s *storm) hangUp() {
	for i := range s.devices {
		s.devices[i].hangUp()
	}
}

// One owner, Delivered, Wills. A soak has 15,000 devices.
func TestStormOfReconnects(t *testing.T) {
	const ownFiles = 1000
	count := 300
	if os.Getenv("SOAK_TIME") != "" {
		count = 15_000
	}
	var files syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files))
	spare := int(min(files.Cur, 1<<20)) - count - ownFiles
	if spare < 100 {
		t.Skipf("it needs %d descriptors, and ulimit -Hn allows %d", count+ownFiles+100, files.Cur)
	}
	b := weir.Start(t, weir.Options{})
	s := &storm{t: t, broker: b, devices: make([]stormDevice, count)}
	defer s.hangUp()
	for i := range s.devices {
		s.devices[i].id = fmt.Sprint("device-", i)
	}
	watcher := resume(t, b.Addr("mqtt"), "watcher", false)
	watcher.Subscribe("wills/#", 1)
	leave(watcher)

	s.wave("first", count, func(d, _ *stormDevice, _ bool) error {
		err := d.send(&codec.Subscribe{PacketID: 1, Subscriptions: []codec.Subscription{{Filter: "orders", QoS: 1}}})
		_, unanswered := stormAwait[*codec.Suback](d, nil)
		return errors.Join(err, unanswered)
	})

	s.order("in flight at the takeover")
	s.wave("takeover", min(count, spare), func(d, before *stormDevice, present bool) error {
		defer before.hangUp()
		_, err := stormAwait(before, func(p *codec.Disconnect) bool { return p.Reason == codec.SessionTakenOver })
		return errors.Join(err, d.resumeWith(present, "in flight at the takeover"))
	})
	s.expectWills("first")

	s.order("in flight at the kill")
	b.Kill()
	s.hangUp()
	b.Restart()
	s.wave("after the kill", count, func(d, _ *stormDevice, present bool) error { return d.resumeWith(present, "in flight at the kill") })
	s.expectWills("takeover")

	s.hangUp()
	s.order("sent in the outage")
	s.wave("after an outage", count, func(d, _ *stormDevice, present bool) error { return d.resumeWith(present, "sent in the outage") })
	s.expectWills("after the kill")

	s.hangUp()
	awaitMetric(t, b, "weir_connections 0")
	b.Stop()
}

func awaitMetric(t *testing.T, b *weir.Broker, line string) {
	t.Helper()
	eventually(t, "the metrics have "+line, func() bool {
		_, metrics := b.Get("/metrics")
		return strings.Contains(metrics, "\n"+line+"\n")
	})
}
