package mqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/eclipse/paho.golang/packets"

	"github.com/weirmq/weir/integrations/internal/relay"
)

const (
	// slowAnswer is the delay past which the window shrinks, so that on a slow link
	// what is in flight still lands within a call of Deliver.
	slowAnswer = 3 * time.Second
	// mostStrikes is how often a broker may hang up on one message.
	mostStrikes  = 5
	mostSuspects = 1000
	// waryTime is how long messages fly alone after one was refused for now. Those
	// behind a refused message can overtake it, and a quota seldom strikes once.
	waryTime = time.Minute
)

// sender keeps a window of messages in flight. After a failure it starts again
// with one, and widens with each answer.
type sender struct {
	*bridge
	turn   lock
	window int
	// waryUntil is when the window may widen again.
	waryUntil time.Time
	// suspects are the items, by ID, that were the oldest in flight when the broker
	// hung up. Each then flies alone, and the count is of the hang-ups since.
	suspects map[string]int
}

func (s *sender) deliver(ctx context.Context, b *relay.Batch) {
	// A call that connected only once its turn came could do so after a reload.
	c, err := s.out.open(ctx)
	if err != nil {
		b.Fail(err, 0)
		return
	}
	if s.turn.take(ctx) != nil {
		return
	}
	defer s.turn.release()
	if err = context.Cause(c.life); err == nil && b.Late() {
		return
	}
	// An answer that came after the call would be taken for another message's.
	defer context.AfterFunc(ctx, func() { c.end(errSilent) })()
	f := &flight{conn: c}
	for next := 0; err == nil; {
		if !b.Late() {
			next, err = s.fill(ctx, b, f, next)
		}
		if err != nil || len(f.open) == 0 {
			break
		}
		f.flush()
		err = s.settle(b, f)
	}
	if err != nil {
		s.window = 1
		b.Fail(err, 0)
		for _, e := range f.open {
			s.expectNoEcho(e)
		}
	}
}

// fill adds the items from next on to the flight, and returns where it stopped.
func (s *sender) fill(ctx context.Context, b *relay.Batch, f *flight, next int) (int, error) {
	c := f.conn
	marker := strings.TrimSuffix(c.clientID, s.out.suffix)
	for ; next < len(b.Items); next++ {
		p, err := s.config.packetOf(b.Items[next], c.terms)
		if err != nil {
			b.Reject(next, err)
			continue
		}
		if !f.admits(p, min(s.window, c.inFlight)) || len(f.open) > 0 && (s.suspected(b, next) || s.suspected(b, f.open[0].item)) {
			break
		}
		if s.config.LoopMarker && marked(p, marker) {
			relay.Count(ctx, s.host, "loops_total", 1)
			b.Done(next)
			continue
		}
		if len(f.open) == 0 {
			if err := s.release(ctx, c, p.QoS == 2); err != nil {
				return next, err
			}
		}
		_, comesBack := remap(s.config.In, p.Topic)
		if s.config.LoopMarker || comesBack && (s.config.marksEchoes || slices.ContainsFunc(s.config.In, rule.shared)) {
			p.Properties.User = append(p.Properties.User, packets.User{Key: markerName, Value: marker})
		}
		if err := f.add(next, p); err != nil {
			b.Reject(next, err)
		} else if comesBack && c.version == v311 && !s.config.BridgeProtocol {
			s.echoes.expect(p)
			f.open[len(f.open)-1].echo = p
		}
	}
	return next, nil
}

// expectNoEcho is for a message that may never have arrived. Another client's that
// is just like it would be dropped in its place.
func (s *sender) expectNoEcho(e exchange) {
	if e.echo != nil {
		s.echoes.take(e.echo)
	}
}

// settle waits for the next answers, and returns an error if the rest must be retried.
func (s *sender) settle(b *relay.Batch, f *flight) error {
	landed, lost := f.land()
	if lost != nil {
		s.strike(b, f, lost)
	}
	for _, e := range landed {
		delete(s.suspects, idOf(b, e.item))
		switch {
		case e.code < failure:
			b.Done(e.item)
		case e.code == notAuthorized && !s.config.RetryForbidden || e.code == topicInvalid || e.code == payloadInvalid:
			b.Reject(e.item, &refusal{"refused the message", e.code})
		default:
			// Those behind it are sent again too, so that the last word is theirs.
			_ = f.drain()
			s.waryUntil = time.Now().Add(waryTime)
			return &refusal{"refused a message", e.code}
		}
		if time.Since(e.sent) > slowAnswer {
			s.window = max(1, min(s.window, len(f.open)))
		} else if time.Now().After(s.waryUntil) {
			s.window = min(s.window+1, f.conn.inFlight)
		}
	}
	return lost
}

// strike rejects a message on which the broker keeps hanging up, which is the
// only way that MQTT 3.1.1 has to refuse one.
func (s *sender) strike(b *relay.Batch, f *flight, lost error) {
	refused, explained := errors.AsType[*refusal](lost)
	if errors.Is(lost, errSilent) || errors.Is(lost, errLeft) || explained && !slices.Contains(objections, refused.code) {
		return
	}
	if s.config.RetryForbidden && (!explained || refused.code == notAuthorized) {
		return
	}
	if len(s.suspects) >= mostSuspects {
		clear(s.suspects)
	}
	item := f.open[0].item
	id := idOf(b, item)
	if len(f.open) > 1 {
		s.suspects[id] = 0
	} else if s.suspects[id]++; s.suspects[id] == mostStrikes {
		delete(s.suspects, id)
		b.Reject(item, fmt.Errorf("the broker hung up on this message %d times; check its permissions, and max_packet_size, max_qos and retain: %w", mostStrikes, lost))
	}
}

func (s *sender) suspected(b *relay.Batch, item int) bool {
	_, listed := s.suspects[idOf(b, item)]
	return listed
}

func idOf(b *relay.Batch, item int) string {
	return cmp.Or(b.Items[item].Message.GetId(), b.Items[item].Event.GetId())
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
	key := s.memory.key(exactlyOnce, c.clientID)
	used, err := s.memory.get(ctx, key)
	if err == nil && len(used) == 0 {
		if c.unused = !aboutTo; c.unused {
			return nil
		}
		err = s.memory.put(ctx, key, []byte("used"))
	}
	if err == nil && c.resumed && c.qos == 2 {
		err = releaseAll(c)
	}
	c.released = err == nil
	return err
}
