package e2e

import (
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/mosquitto"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// With try_private, Mosquitto connects at protocol level 0x83 or 0x84 and relies
// on the other end to send no echo and to keep RETAIN. In MQTT 5 it asks for
// both with subscription options.
func TestMosquittoBridgeBothWays(t *testing.T) {
	for _, version := range []string{"mqttv31", "mqttv311", "mqttv50"} {
		t.Run(version, func(t *testing.T) {
			b := weir.Start(t, weir.Options{})
			connect(t, b.Addr("mqtt")).Publish(message("site/ready", "yes", true))
			edge := mosquitto.Start(t,
				"connection weir", "address "+b.Addr("mqtt"), "bridge_protocol_version "+version,
				"remote_clientid edge", "try_private true", "topic site/# both 1")

			// The retained message can only cross once the bridge has subscribed.
			atEdge, atWeir := connect(t, edge.Addr), connect(t, b.Addr("mqtt"))
			for _, client := range []*wire.Client{atEdge, atWeir} {
				client.Subscribe("site/#", 1)
				client.Receive()
			}

			// An echo would arrive ahead of the message that follows it.
			for i, topic := range []string{"site/up", "site/down", "site/up-again", "site/down-again"} {
				connect(t, []string{edge.Addr, b.Addr("mqtt")}[i%2]).Publish(message(topic, "state", true))
				expectMessage(t, atEdge, message(topic, "state", false))
				expectMessage(t, atWeir, message(topic, "state", false))
			}
			for topic, address := range map[string]string{"site/up": b.Addr("mqtt"), "site/down": edge.Addr} {
				late := wire.Dial(t, address, codec.V311)
				late.Connect(codec.Connect{CleanStart: true})
				late.Subscribe(topic, 1)
				expectMessage(t, late, message(topic, "state", true))
			}
			if log := b.Process.Stderr.String(); strings.Contains(log, "WARN") {
				t.Errorf("the bridge was not accepted at its first try:\n%s", log)
			}
		})
	}
}
