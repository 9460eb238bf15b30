package mqtt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/eclipse/paho.golang/packets"

	"github.com/weirmq/weir/integrations/internal/relay"
)

const (
	// exactlyOnceIDs are the packet IDs of QoS 2, from 1. Those of QoS 1 follow.
	// They are few, as brokers take few such messages at once and 3.1.1 cannot say so.
	exactlyOnceIDs = 16
	waveBytes      = 1 << 20
	// mostStrikes is how often in a row a broker may hang up on one message.
	mostStrikes = 5
)

// sender sends items in waves, each written at once and acknowledged whole before
// the next. After a failure it starts again with one message and doubles.
type sender struct {
	*bridge
	turn   lock
	window int
	// suspect is the ID of the last message on which, alone, the broker hung up.
	suspect string
	strikes int
}

func (s *sender) deliver(ctx context.Context, b *relay.Batch) {
	if err := s.turn.take(ctx); err != nil {
		return
	}
	defer s.turn.release()
	c, err := s.out.open(ctx)
	if err != nil {
		b.Fail(err, 0)
		return
	}
	// An answer that came after the call would be taken for another message's.
	defer context.AfterFunc(ctx, func() { c.end(errSilent) })()
	for next := 0; next < len(b.Items) && err == nil && (next == 0 || !b.Late()); {
		var w *wave
		if w, next = s.gather(ctx, b, c, next); len(w.items) == 0 {
			continue
		}
		if err = s.release(ctx, c, w.exactlyOnce); err == nil {
			err = s.fly(b, c, w)
		}
	}
	if err != nil {
		s.window = 1
		b.Fail(err, 0)
	}
}

// gather makes a wave of the items from next on, and returns where it stopped.
func (s *sender) gather(ctx context.Context, b *relay.Batch, c *conn, next int) (*wave, int) {
	w, marker := &wave{}, strings.TrimSuffix(c.clientID, s.out.suffix)
	for ; next < len(b.Items) && w.data.Len() < waveBytes && len(w.items) < min(s.window, c.inFlight); next++ {
		p, err := s.config.packetOf(b.Items[next], c.terms)
		if err != nil {
			b.Reject(next, err)
			continue
		}
		// A broker may hold a QoS 2 message back until PUBREL, and let others pass it.
		if len(w.items) > 0 && (w.exactlyOnce != (p.QoS == 2) || w.exactlyOnce && len(w.items) == exactlyOnceIDs) {
			break
		}
		if s.config.LoopMarker && marked(p, marker) {
			relay.Count(ctx, s.host, "loops_total", 1)
			b.Done(next)
			continue
		}
		_, comesBack := remap(s.config.In, p.Topic)
		if s.config.LoopMarker || comesBack && (s.config.marksEchoes || slices.ContainsFunc(s.config.In, rule.shared)) {
			p.Properties.User = append(p.Properties.User, packets.User{Key: markerName, Value: marker})
		}
		if err := w.add(next, p, c.terms); err != nil {
			b.Reject(next, err)
		} else if comesBack && c.version == v311 && !s.config.BridgeProtocol {
			s.echoes.expect(p)
		}
	}
	return w, next
}

// fly sends a wave, and returns an error unless it settled every item.
func (s *sender) fly(b *relay.Batch, c *conn, w *wave) error {
	lost := w.exchange(c)
	for i, item := range w.items {
		switch answer := w.answers[i]; {
		case !answer.final:
			if len(w.items) == 1 {
				s.strike(b, item, lost)
			}
			return lost
		case answer.code < failure:
			b.Done(item)
		case answer.code == notAuthorized || answer.code == topicInvalid || answer.code == payloadInvalid:
			b.Reject(item, &refusal{"the message", answer.code})
		default:
			// Those behind it are sent again too, so that the last word is theirs.
			return &refusal{"a message", answer.code}
		}
	}
	s.window, s.strikes = min(2*s.window, mostInFlight), 0
	return lost
}

// strike rejects a message on which the broker keeps hanging up, which is the
// only way that MQTT 3.1.1 has to refuse one.
func (s *sender) strike(b *relay.Batch, item int, lost error) {
	refused, explained := errors.AsType[*refusal](lost)
	if errors.Is(lost, errSilent) || errors.Is(lost, errLeft) || explained && !slices.Contains(objections, refused.code) {
		return
	}
	if id := b.Items[item].Message.GetId() + b.Items[item].Event.GetId(); id != s.suspect {
		s.suspect, s.strikes = id, 0
	}
	if s.strikes++; s.strikes < mostStrikes {
		return
	}
	s.strikes = 0
	b.Reject(item, fmt.Errorf("the broker hung up on this message %d times; check its permissions, and max_packet_size, max_qos and retain: %w", mostStrikes, lost))
}

// objections are the reasons to disconnect that may be about one message.
var objections = []byte{0x81, 0x82, notAuthorized, topicInvalid, 0x95, payloadInvalid}

// release finishes the QoS 2 exchanges that an earlier connection left open. The
// broker would take a new message with one of their IDs for a repeat, and drop it.
// A bridge that never sent QoS 2 skips this, as some brokers hang up on PUBREL.
func (s *sender) release(ctx context.Context, c *conn, aboutTo bool) error {
	if !s.out.persistent || c.released || c.unused && !aboutTo {
		return nil
	}
	key := s.memory.key(exactlyOnce, c)
	used, err := s.memory.get(ctx, key)
	if err == nil && len(used) == 0 {
		if c.unused = !aboutTo; c.unused {
			return nil
		}
		err = s.memory.put(ctx, key, []byte("used"))
	}
	if err == nil && c.resumed && c.qos == 2 {
		open := &wave{exactlyOnce: true, answers: make([]answer, exactlyOnceIDs)}
		for id := range uint16(exactlyOnceIDs) {
			c.send(&packets.Pubrel{PacketID: id + 1, Properties: &packets.Properties{}})
		}
		err = open.await(c, 0)
	}
	c.released = err == nil
	return err
}
