package mqtt

import (
	"context"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/eclipse/paho.golang/packets"

	"github.com/weirmq/weir/integrations/internal/relay"
)

// handOverTime is how long the end of Run waits for a batch that is being sent.
const handOverTime = 2 * time.Second

// receive publishes what the other broker sends, for as long as one connection lasts.
func (b *bridge) receive(ctx context.Context) error {
	c, err := b.in.open(ctx)
	if err != nil {
		return err
	}
	defer b.hangUp(c)
	s, err := b.subscribe(ctx, c)
	for err == nil {
		select {
		case first := <-c.inbox:
			err = b.store(ctx, c, s, first)
		case <-c.life.Done():
			err = context.Cause(c.life)
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return err
}

// hangUp makes the other broker send again what was not acknowledged.
func (b *bridge) hangUp(c *conn) {
	ctx, cancel := context.WithTimeout(c.life, handOverTime)
	defer cancel()
	if b.out == b.in && b.sender.turn.take(ctx) == nil {
		defer b.sender.turn.release()
	}
	c.disconnect()
}

// store publishes what has arrived, and only then acknowledges it.
func (b *bridge) store(ctx context.Context, c *conn, s *subscriber, next received) error {
	var arrivals []relay.Arrival
	var answers []packets.Packet
	var bytes int64
	var echoes int
	none := &packets.Properties{}
	for count := 1; ; count++ {
		switch p := next.packet.(type) {
		case *packets.Publish:
			if marked(p, c.clientID) || b.echoes.take(p) {
				echoes++
			} else {
				arrivals = append(arrivals, b.arrival(p))
			}
			switch p.QoS {
			case 1:
				answers = append(answers, &packets.Puback{PacketID: p.PacketID, Properties: none})
			case 2:
				answers = append(answers, &packets.Pubrec{PacketID: p.PacketID, Properties: none})
			}
		case *packets.Pubrel:
			answers = append(answers, &packets.Pubcomp{PacketID: p.PacketID, Properties: none})
		default:
			if err := s.take(ctx, p); err != nil {
				return err
			}
		}
		if bytes += next.bytes; len(c.inbox) == 0 || bytes >= relay.BatchBytes || count == receiveMaximum {
			break
		}
		next = <-c.inbox
	}
	if err := b.source.Publish(ctx, arrivals); err != nil {
		return err
	}
	relay.Count(ctx, b.host, "loops_total", echoes)
	c.room.Release(bytes)
	c.send(answers...)
	return nil
}

type remoteTopic string

func (t remoteTopic) String() string { return fmt.Sprintf("the topic %.200q", string(t)) }

func (b *bridge) arrival(p *packets.Publish) relay.Arrival {
	topic, wanted := remap(b.config.In, p.Topic)
	a := relay.Arrival{Message: messageOf(p, topic), From: remoteTopic(p.Topic)}
	if !wanted || !utf8.ValidString(topic) {
		a.Err = errors.New("no rule of config.in matches it")
	}
	return a
}
