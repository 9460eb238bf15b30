package conformance

import (
	"fmt"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/limits"
)

func aliased(alias uint32, p *codec.Publish) *codec.Publish {
	return withNumber(p, codec.PropTopicAlias, alias)
}

// MQTT-3.3.2-12, and MQTT-3.1.2-27: the publisher's alias goes no further.
func TestInboundAliases(t *testing.T) {
	b := startLimited(t, limits.Limits{TopicAliases: 2})
	c, publisher, other := b.subscriber(v5, "listener", "#", 1), b.publisher(), b.connect(v5, "other")
	for _, step := range []struct {
		from        *client
		alias       uint32
		topic, want string
	}{
		{publisher, 1, "a", "a"},
		{publisher, 2, "b", "b"},
		{other, 1, "c", "c"},
		{publisher, 1, "", "a"},
		{publisher, 2, "", "b"},
		{publisher, 1, "d", "d"},
		{publisher, 1, "", "d"},
		{other, 1, "", "c"},
	} {
		step.from.Publish(aliased(step.alias, message(step.topic, "hello", 1)))
		c.expect(message(step.want, "hello", 1))
	}
	publisher.Publish(aliased(2, retained("", "kept", 1)))
	b.subscriber(v5, "late", "#", 1).expect(retained("b", "kept", 1))
}

// MQTT-3.3.2-8, MQTT-3.3.2-9, MQTT-3.2.2-17; section 3.3.4.
func TestBadInboundAliasClosesTheConnection(t *testing.T) {
	b := startLimited(t, limits.Limits{TopicAliases: 2})
	for p, reason := range map[*codec.Publish]codec.Reason{
		aliased(0, message("a", "zero", 0)):     codec.TopicAliasInvalid,
		aliased(3, message("a", "too high", 0)): codec.TopicAliasInvalid,
		aliased(2, message("", "unset", 0)):     codec.ProtocolError,
	} {
		c := b.publisher()
		c.Send(p)
		c.ExpectDisconnect(reason)
	}
	b.expectBadInputCount(3)
}

// MQTT-3.3.2-7.
func TestInboundAliasesEndWithTheConnection(t *testing.T) {
	b := start(t)
	b.connect(v5, "publisher", persistent).Publish(aliased(1, message("a", "set", 1)))
	c := b.resume(v5, "publisher")
	c.Send(aliased(1, message("", "used", 0)))
	c.ExpectDisconnect(codec.ProtocolError)
}

// MQTT-3.1.2-26, MQTT-3.3.2-11, with more topics than aliases. Package wire
// checks and resolves each alias.
func TestOutboundAliases(t *testing.T) {
	each(t, kinds, func(t *testing.T, k kind) {
		b := start(t)
		c := b.subscriber(v5, k.id, "#", 1, k.session, asking(codec.PropTopicAliasMaximum, 2))
		plain, publisher := b.subscriber(v5, "plain", "#", 1), b.publisher()
		used := 0
		for _, n := range []int{0, 0, 0, 1, 1, 2, 2, 3, 0, 1, 2, 3, 3, 0} {
			p := message(fmt.Sprint("a/long/enough/topic/", n), "hello", 1)
			publisher.Publish(p)
			plain.expect(p)
			if _, ok := c.expect(p).Properties.Number(codec.PropTopicAlias); ok {
				used++
			}
		}
		if used == 0 {
			t.Fatal("the broker used no alias")
		}
	})
}

// MQTT-3.3.2-7: a message that went out under an alias is repeated with its topic.
func TestOutboundAliasesEndWithTheConnection(t *testing.T) {
	each(t, byName[uint32](0, 5), func(t *testing.T, allowedNext uint32) {
		const topic = "a/long/enough/topic"
		b := start(t)
		c, sent := b.subscriber(v5, "listener", topic, 1, persistent, asking(codec.PropTopicAliasMaximum, 5)), series(topic, 1, 0, 3)
		publisher := b.publisher()
		publisher.publishAll(sent[:2])
		c.expect(sent[0])
		open := c.take(sent[1])
		c.drop()
		publisher.Publish(sent[2])
		b.resume(v5, "listener", asking(codec.PropTopicAliasMaximum, allowedNext)).expect(repeated(open), sent[2])
	})
}
