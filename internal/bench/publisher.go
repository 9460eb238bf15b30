package bench

import (
	"fmt"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/bench/netloop"
)

// writeSize is how much a publisher gathers for one write, so that a window of
// large messages is not held in memory.
const writeSize = 64 << 10

// publisher sends whenever its window, the broker and the schedule allow.
type publisher struct {
	client
	traffic        *traffic
	index          int
	topics         topicCycle
	window         window
	unacknowledged int
	awake          bool
}

// wake gives the publisher a turn after this batch of events, when as much of
// its window is free as will be.
func (p *publisher) wake() {
	if !p.awake {
		p.awake = true
		p.traffic.awake = append(p.traffic.awake, p)
	}
}

func (p *publisher) writable() { p.wake() }

// position is the place of the next message in the schedule, in which the
// publishers take turns.
func (p *publisher) position() uint64 {
	return p.window.next*uint64(len(p.traffic.publishers)) + uint64(p.index)
}

func (p *publisher) maySend() bool {
	return (!p.window.full() || p.traffic.unheard) &&
		p.unacknowledged < min(p.traffic.config.Window, p.receiveMaximum) &&
		p.position() < p.traffic.schedule.released
}

// publish writes once, and returns how many bytes.
func (p *publisher) publish() int {
	p.awake = false
	if !p.maySend() || p.conn.Blocked() {
		return 0
	}
	now := netloop.Now()
	p.appendMessage(now)
	for p.maySend() && len(p.conn.Out) < writeSize {
		p.appendMessage(now)
	}
	size := len(p.conn.Out)
	if p.conn.Flush(); p.maySend() {
		p.wake()
	}
	return size
}

func (p *publisher) appendMessage(now time.Duration) {
	t := p.traffic
	if t.schedule.paced() {
		now = t.schedule.due(p.position())
	}
	sequence := p.window.send(t.config.receivers())
	t.message.Topic = p.topics.name
	if t.message.QoS > 0 {
		t.message.PacketID = uint16(sequence%maxWindow) + 1
		p.unacknowledged++
	}
	out := t.message.Append(p.conn.Out, p.fleet.version)
	payload(out[len(out)-len(t.payload):]).set(stamp{publisher: p.index, sequence: sequence, sent: now})
	p.conn.Out = out
	p.topics.advance()
	t.published++
}

func (p *publisher) largestPacket() int {
	message := p.traffic.message
	message.Topic = p.topics.longest()
	return message.Size(p.fleet.version)
}

func (p *publisher) handle(frame codec.Frame, _ time.Duration) error {
	kind, qos := frame.Type(), p.traffic.message.QoS
	expected := qos == 1 && kind == codec.TypePuback || qos == 2 && (kind == codec.TypePubrec || kind == codec.TypePubcomp)
	if !expected || p.unacknowledged == 0 {
		return unexpected(frame)
	}
	var ack codec.Ack
	if err := ack.Decode(frame, p.fleet.version); err != nil {
		return fmt.Errorf("the broker sent a bad %v: %w", kind, err)
	}
	if ack.Reason.Failed() {
		return refusal("refused a message", ack.Reason, ack.Properties)
	}
	if kind == codec.TypePubrec {
		p.acknowledge(codec.TypePubrel, ack.PacketID)
		return nil
	}
	p.unacknowledged--
	p.traffic.acknowledged++
	p.wake()
	return nil
}
