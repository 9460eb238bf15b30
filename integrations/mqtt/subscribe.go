package mqtt

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/eclipse/paho.golang/packets"
)

// onlyIfNew is the Retain Handling that spares a repeated subscription its
// retained messages.
const onlyIfNew = 1

// subscriber brings the session's subscriptions into line with the configuration.
// It leaves alone those that are right, as to subscribe again would bring all of
// their retained messages again.
type subscriber struct {
	*bridge
	conn *conn
	// known are the filters that the session may have, with their QoS.
	known map[string]int
	// asked are the filters that await an answer, by packet ID.
	asked   map[uint16]string
	refused error
}

// wanted returns the QoS of each filter.
func (s *subscriber) wanted() map[string]int {
	filters := map[string]int{}
	for _, r := range s.config.In {
		qos := s.conn.qos
		if r.QoS != nil {
			qos = min(qos, *r.QoS)
		}
		filters[r.From] = max(filters[r.From], int(qos))
	}
	return filters
}

func (b *bridge) subscribe(ctx context.Context, c *conn) (*subscriber, error) {
	s := &subscriber{bridge: b, conn: c, known: map[string]int{}, asked: map[uint16]string{}}
	if c.resumed {
		maps.Copy(s.known, c.subscriptions)
	}
	var requests []packets.Packet
	nextID := func(filter string) uint16 {
		id := uint16(lastPublishID + 1 + len(requests))
		s.asked[id] = filter
		return id
	}
	wanted := s.wanted()
	for _, filter := range slices.Sorted(maps.Keys(wanted)) {
		if qos, has := s.known[filter]; !has || qos != wanted[filter] {
			var retained byte
			if has {
				retained = onlyIfNew
			}
			s.known[filter] = unsure
			requests = append(requests, &packets.Subscribe{PacketID: nextID(filter), Properties: &packets.Properties{}, Subscriptions: []packets.SubOptions{{
				Topic: filter, QoS: byte(wanted[filter]), NoLocal: !rule{From: filter}.shared(), RetainAsPublished: true, RetainHandling: retained,
			}}})
		}
	}
	for filter := range s.known {
		if _, still := wanted[filter]; !still {
			s.known[filter] = unsure
			requests = append(requests, &packets.Unsubscribe{PacketID: nextID(filter), Topics: []string{filter}, Properties: &packets.Properties{}})
		}
	}
	if err := s.memory.saveSubscriptions(ctx, s.conn.clientID, s.known); err != nil {
		return nil, err
	}
	if c.send(requests...); len(requests) == 0 {
		b.source.Report(nil)
	}
	return s, nil
}

// take notes a SUBACK or an UNSUBACK. A refused filter stops neither the others
// nor the sending; it is a problem until the next connection asks again.
func (s *subscriber) take(ctx context.Context, packet packets.Packet) error {
	switch p := packet.(type) {
	case *packets.Unsuback:
		delete(s.known, s.asked[p.PacketID])
		delete(s.asked, p.PacketID)
	case *packets.Suback:
		filter, asked := s.asked[p.PacketID]
		if !asked || len(p.Reasons) != 1 {
			return errNotMQTT
		}
		delete(s.asked, p.PacketID)
		if p.Reasons[0] >= failure {
			s.refused = &refusal{fmt.Sprintf("refused the subscription to %q", filter), p.Reasons[0]}
		} else {
			s.known[filter] = s.wanted()[filter]
		}
	}
	if len(s.asked) > 0 {
		return nil
	}
	if err := s.memory.saveSubscriptions(ctx, s.conn.clientID, s.known); err != nil {
		return err
	}
	s.source.Report(s.refused)
	if s.refused == nil {
		s.host.Logger().Info("subscribed", "filters", len(s.known))
	}
	return nil
}
