package e2e

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// pump publishes numbered messages, one at a time, to an absent subscriber. It
// offers a refused one again.
type pump struct {
	broker       *weir.Broker
	acknowledged atomic.Uint32
	// last is how many messages to publish before done gets its result.
	last atomic.Uint32
	done chan error
}

// pumped messages fill several log segments, but not one mailbox.
const pumped, pumpedSize = 600, 64 << 10

// preparePump connects while that is still possible; start begins publishing.
func preparePump(t *testing.T, b *weir.Broker) (p *pump, start func()) {
	t.Helper()
	subscriber := resume(t, b.Addr("mqtt"), "absent", false)
	subscriber.Subscribe("numbers", 1)
	leave(subscriber)
	publisher := connect(t, b.Addr("mqtt"))
	eventually(t, "the broker is ready", func() bool { return isReady(b) })

	p = &pump{broker: b, done: make(chan error, 1)}
	p.last.Store(pumped)
	return p, func() { go func() { p.done <- p.run(publisher) }() }
}

func (p *pump) run(publisher *wire.Client) error {
	payload := make([]byte, pumpedSize)
	for p.acknowledged.Load() < p.last.Load() {
		// Random, so that no compression saves the broker from running out.
		_, _ = rand.Read(payload)
		binary.BigEndian.PutUint32(payload, p.acknowledged.Load())
		if err := publisher.Write(&codec.Publish{Topic: []byte("numbers"), Payload: payload, QoS: 1, PacketID: 1}); err != nil {
			return err
		}
		answer, err := publisher.Read()
		if err != nil {
			return err
		}
		if ack, ok := answer.(*codec.Ack); !ok {
			return fmt.Errorf("got %s, want a PUBACK", wire.Describe(answer))
		} else if !ack.Reason.Failed() {
			p.acknowledged.Add(1)
		}
	}
	return nil
}

// awaitStall returns the reason that /readyz gives once storage is stuck.
func (p *pump) awaitStall(t *testing.T) (reason string) {
	t.Helper()
	eventually(t, "the broker is not ready", func() bool {
		if len(p.done) > 0 {
			t.Fatalf("publishing ended after %d messages without a stall: %v", p.acknowledged.Load(), <-p.done)
		}
		_, reason = p.broker.Get("/readyz")
		return strings.HasPrefix(reason, "not ready")
	})
	if status, _ := p.broker.Get("/healthz"); status != 200 {
		t.Errorf("/healthz gives %d, so a supervisor would restart the broker", status)
	}
	return reason
}

// expectRecovery requires the same process to take more messages, to deliver all
// that it acknowledged, once and in order, and to stop cleanly.
func (p *pump) expectRecovery(t *testing.T) {
	t.Helper()
	p.last.Store(p.acknowledged.Load() + 20)
	check(t, next(t, p.done))
	eventually(t, "the broker is ready again", func() bool { return isReady(p.broker) })

	p.drain(t)
	p.broker.Stop()
}

// drain has the subscriber take all that was acknowledged by now.
func (p *pump) drain(t *testing.T) *wire.Client {
	t.Helper()
	subscriber := resume(t, p.broker.Addr("mqtt"), "absent", true)
	for want := range p.acknowledged.Load() {
		if got := binary.BigEndian.Uint32(subscriber.Receive().Payload); got != want {
			t.Fatalf("got message %d, want %d", got, want)
		}
	}
	return subscriber
}

func TestMoreClientsThanDescriptors(t *testing.T) {
	const limit = 300
	b := weir.Start(t, weir.Options{Wrapper: []string{"sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$@"`, limit), "sh"}})
	p, start := preparePump(t, b)

	var crowd []*wire.Client
	for refused := false; !refused; {
		if len(crowd) == limit {
			t.Fatalf("%d clients were let in", limit)
		}
		client := wire.Dial(t, b.Addr("mqtt"), codec.V5)
		crowd = append(crowd, client)
		_ = client.Write(&codec.Connect{Version: codec.V5, CleanStart: true}) // Read reports a closed socket too.
		answer, err := client.Read()
		if err != nil && !errors.Is(err, wire.ErrClosed) {
			t.Fatalf("a client too many must be refused at once: %v", err)
		}
		refused = err != nil || answer.(*codec.Connack).Reason.Failed()
	}
	b.AwaitLog("too_many_connections")

	// The clients have left enough descriptors for storage to go on.
	start()
	eventually(t, "half of the messages are stored", func() bool { return p.acknowledged.Load() > pumped/2 || len(p.done) > 0 })
	for _, client := range crowd {
		client.Close()
	}
	eventually(t, "the crowd has gone", func() bool {
		_, metrics := b.Get("/metrics")
		return strings.Contains(metrics, "\nweir_connections 1\n")
	})
	p.expectRecovery(t)
}

func TestNoDescriptorLeftAtAll(t *testing.T) {
	b := weir.Start(t, weir.Options{})
	p, start := preparePump(t, b)
	var usual unix.Rlimit
	check(t, unix.Prlimit(b.Process.PID(), unix.RLIMIT_NOFILE, nil, &usual))
	check(t, unix.Prlimit(b.Process.PID(), unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: 3, Max: usual.Max}, nil))

	waiting := wire.Dial(t, b.Addr("mqtt"), codec.V5)
	b.AwaitLog("cannot accept connections")
	start()
	// The admin connection of preparePump is kept alive, so this needs no new one.
	if reason := p.awaitStall(t); !strings.Contains(reason, syscall.EMFILE.Error()) {
		t.Errorf("/readyz gives %q", reason)
	}

	check(t, unix.Prlimit(b.Process.PID(), unix.RLIMIT_NOFILE, &usual, nil))
	waiting.Connect(codec.Connect{CleanStart: true})
	p.expectRecovery(t)
}
