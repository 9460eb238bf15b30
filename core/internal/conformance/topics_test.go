package conformance

import (
	"slices"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
)

// MQTT-3.3.2-3, MQTT-4.7.1-1, MQTT-4.7.1-2, MQTT-4.7.2-1, MQTT-4.7.3-4,
// MQTT-1.5.4-3: live and retained messages match alike, and nothing is normalised.
func TestTopicMatching(t *testing.T) {
	ordinary := []string{
		"a", "A", " a", "a ", "\ufeffa", "a/", "/a", "/", "//", "a/b", "a//b", "a/b/", "a/b/c", "a/./b", "a/$b", "ab", "a%2Fb",
		"caf\u00e9", "cafe\u0301",
	}
	all := append([]string{"$private", "$private/a"}, ordinary...)
	matches := map[string][]string{
		"#":          ordinary,
		"+/#":        ordinary,
		"+":          {"a", "A", " a", "a ", "\ufeffa", "ab", "a%2Fb", "caf\u00e9", "cafe\u0301"},
		"+/+":        {"a/", "/a", "/", "a/b", "a/$b"},
		"/+":         {"/a", "/"},
		"/#":         {"/a", "/", "//"},
		"+/a":        {"/a"},
		"a/+":        {"a/", "a/b", "a/$b"},
		"a/#":        {"a", "a/", "a/b", "a//b", "a/b/", "a/b/c", "a/./b", "a/$b"},
		"a/+/b":      {"a//b", "a/./b"},
		"a/b/+":      {"a/b/", "a/b/c"},
		"$private/#": {"$private", "$private/a"},
		"$private/+": {"$private/a"},
		"nothing":    nil,
	}
	for _, topic := range all {
		matches[topic] = []string{topic}
	}
	each(t, versions, func(t *testing.T, v codec.Version) {
		b := start(t)
		live := map[string]*client{}
		for filter := range matches {
			live[filter] = b.subscriber(v, "live "+filter, filter, 1)
			live[filter].Subscribe("$end", 1)
		}
		publisher := b.connect(v, "publisher")
		for _, topic := range append(all, "$end") {
			publisher.Publish(retained(topic, "x", 1))
		}
		late := b.connect(v, "late")
		for filter, want := range matches {
			late.Subscribe(filter, 1)
			late.Subscribe("$end", 1)
			for _, c := range []*client{live[filter], late} {
				var got []string
				for p := c.Receive(); string(p.Topic) != "$end"; p = c.Receive() {
					got = append(got, string(p.Topic))
				}
				if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
					t.Errorf("%q matched %q for %q, want %q", filter, got, c.id, want)
				}
			}
		}
	})
}

// MQTT-4.7.3-3: topics may use the whole of that, and the default 128 levels.
func TestLargestTopics(t *testing.T) {
	b := start(t)
	topics := []string{strings.Repeat("x", 65535), strings.Repeat("/", 127)}
	c := b.connect(v5, "listener", persistent)
	for _, topic := range topics {
		c.Subscribe(topic, 1)
	}
	b.crash()
	c, publisher := b.resume(v5, "listener"), b.publisher()
	for _, topic := range topics {
		publisher.Publish(retained(topic, "hello", 1))
		c.expect(message(topic, "hello", 1))
		c.Subscribe(topic, 1)
		c.expect(retained(topic, "hello", 1))
	}
	publisher.expectRejected(message(strings.Repeat("/", 128), "", 1), codec.TopicNameInvalid)
}

// Section 4.7.2: $SYS/ is the broker's.
func TestClientsMayNotPublishToSys(t *testing.T) {
	each(t, versions, func(t *testing.T, v codec.Version) {
		b := start(t)
		watcher := b.subscriber(v5, "watcher", "$SYS/#", 1)
		c := b.connect(v, "impostor")
		c.Publish(retained("$SYS/broker/uptime", "0", 0))
		c.Publish(message("$SYSTEM/a", "ordinary", 1))
		c.expectRejected(retained("$SYS/broker/connection/impostor/version", "1", 1), codec.NotAuthorized)
		b.expectDropped(control.NotAuthorized, 2)
		b.expectRefused(codec.NotAuthorized, hello(v, "testator", willOf(message("$SYS/a", "gone", 0))))
		watcher.Subscribe("$SYS/#", 1)
		watcher.expectQuiet()
	})
}

func bridge(p *codec.Connect) { p.Bridge = true }

var bridgeVersions = map[string]codec.Version{"0x83": v31, "0x84": v311}

// A bridge must not hear its own messages, and must learn which are retained.
func TestBridgeGetsNoLocalAndRetainAsPublished(t *testing.T) {
	eachPair(t, bridgeVersions, outagesOrNone, func(t *testing.T, v codec.Version, o outage) {
		b := start(t)
		b.subscriber(v, "edge", "#", 1, bridge, persistent)
		o.strike(b)
		edge, local := b.resume(v, "edge", bridge), b.subscriber(v5, "local", "up", 1)
		edge.Publish(retained("up", "from the edge", 1))
		local.expect(message("up", "from the edge", 1))
		down := []*codec.Publish{retained("down", "kept", 1), message("down", "plain", 1), retained("down", "", 1)}
		local.publishAll(down)
		edge.expect(down...)
		edge.expectQuiet()
	})
}

// Mosquitto reports a bridge's state to the far side, by message and by will.
func TestBridgeMayReportItsState(t *testing.T) {
	each(t, bridgeVersions, func(t *testing.T, v codec.Version) {
		const state = "$SYS/broker/connection/edge/state"
		b := start(t)
		watcher := b.subscriber(v5, "watcher", "$SYS/#", 1)
		edge := b.connect(v, "edge", bridge, willOf(retained(state, "0", 1)))
		edge.Publish(retained(state, "1", 1))
		edge.expectRejected(message("$SYS/broker/uptime", "0", 1), codec.NotAuthorized)
		watcher.expect(message(state, "1", 1), message(state, "0", 1))
	})
}
