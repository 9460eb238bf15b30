//go:build unix

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/manual"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

const sparkplugStateTopic = "spBv1.0/STATE/scada"

// sparkplugPlant is examples/sparkplug, with the passwords of its README.
type sparkplugPlant struct {
	t      *testing.T
	broker *weir.Broker
}

func TestSparkplugExample(t *testing.T) {
	t.Parallel()
	config := movedPorts{}.apply(t, integrationFile(t, "examples/sparkplug/weir.yaml"))
	p := sparkplugPlant{t, weir.Prepare(t, weir.Options{Config: config})}
	check(t, os.CopyFS(p.broker.Dir, os.DirFS("../../examples/sparkplug")))
	aclShell(t, p.broker.Dir, manual.Blocks(integrationFile(t, "examples/sparkplug/README.md"), "sh")[0])
	p.broker.Restart()

	host := p.startHost(1000)
	press := p.connectNode("press", 0)
	p.awaitHost(press, "press", sparkplugState(true, 1000))
	p.follow(host, press, sparkplugBirths(0)...)
	p.follow(host, press,
		sparkplugMessage("NDATA/press", sparkplugPayload(2, sparkplugMetric("Supply", 23.9))),
		sparkplugMessage("DDATA/press/ram", sparkplugPayload(3, sparkplugMetric("Force", 410.5))))
	rebirth := sparkplugMessage("NCMD/press", sparkplugPayload(noSeq, sparkplugMetric("Node Control/Rebirth", true)))
	p.follow(press, host, rebirth)
	expectMessage(t, host, rebirth)
	p.follow(host, press, sparkplugBirths(0)...)

	p.expectNodesKeptApart(host)
	press = p.takeOver(host, press)
	press.Close()
	p.expectDeath(host.Receive(), 1)

	// The host's death reaches the nodes that are there, and is kept for the others.
	press = p.connectNode("press", 2)
	p.awaitHost(press, "press", sparkplugState(true, 1000))
	host.Close()
	expectMessage(t, press, message(sparkplugStateTopic, sparkplugState(false, 1000), false))
	p.awaitHost(p.connectNode("oven", 0), "oven", sparkplugState(false, 1000))

	// A host that was online when the broker died is not believed to be so afterwards.
	p.startHost(2000)
	p.broker.Restart()
	oven := p.connectNode("oven", 1)
	oven.Subscribe(sparkplugStateTopic, 1)
	if first := string(oven.Receive().Payload); first != sparkplugState(false, 2000) {
		expectMessage(t, oven, message(sparkplugStateTopic, sparkplugState(false, 2000), false))
	}
}

func sparkplugState(online bool, timestamp int) string {
	return fmt.Sprintf(`{"online":%t,"timestamp":%d}`, online, timestamp)
}

// sparkplugMessage has QoS 0, as all but STATE and NDEATH do.
func sparkplugMessage(topic string, payload []byte) *codec.Publish {
	return &codec.Publish{Topic: []byte("spBv1.0/hall-1/" + topic), Payload: payload}
}

func sparkplugBirths(bdSeq int) []*codec.Publish {
	return []*codec.Publish{
		sparkplugMessage("NBIRTH/press", sparkplugPayload(0,
			sparkplugMetric("bdSeq", bdSeq), sparkplugMetric("Node Control/Rebirth", false), sparkplugMetric("Supply", 24.1))),
		sparkplugMessage("DBIRTH/press/ram", sparkplugPayload(1, sparkplugMetric("Force", 0.0))),
	}
}

func sparkplugLogin(user string, will *codec.Will) codec.Connect {
	return codec.Connect{
		Version: codec.V5, CleanStart: true, ClientID: user, Will: will,
		HasUsername: true, Username: user, HasPassword: true, Password: []byte(user + "-secret"),
	}
}

func sparkplugDeath(node string, bdSeq int) *codec.Will {
	return &codec.Will{Topic: "spBv1.0/hall-1/NDEATH/" + node, Payload: sparkplugPayload(noSeq, sparkplugMetric("bdSeq", bdSeq)), QoS: 1}
}

func (p sparkplugPlant) startHost(timestamp int) *wire.Client {
	host := wire.Dial(p.t, p.broker.Addr("mqtt"), codec.V5)
	host.Connect(sparkplugLogin("scada", &codec.Will{Topic: sparkplugStateTopic, Payload: []byte(sparkplugState(false, timestamp)), QoS: 1, Retain: true}))
	host.Subscribe("spBv1.0/#", 1)
	host.Publish(message(sparkplugStateTopic, sparkplugState(true, timestamp), true))
	for string(host.Receive().Payload) != sparkplugState(true, timestamp) { // an earlier STATE is retained
	}
	return host
}

// connectNode speaks MQTT 3.1.1, as most edge nodes do.
func (p sparkplugPlant) connectNode(node string, bdSeq int) *wire.Client {
	client := wire.Dial(p.t, p.broker.Addr("mqtt"), codec.V311)
	client.Connect(sparkplugLogin(node, sparkplugDeath(node, bdSeq)))
	return client
}

// awaitHost subscribes as a node must before its birth, and requires a retained STATE.
func (p sparkplugPlant) awaitHost(client *wire.Client, node, state string) {
	p.t.Helper()
	client.Subscribe("spBv1.0/hall-1/NCMD/"+node, 1)
	client.Subscribe("spBv1.0/hall-1/DCMD/"+node+"/+", 1)
	client.Subscribe(sparkplugStateTopic, 1)
	expectMessage(p.t, client, message(sparkplugStateTopic, state, true))
}

// follow requires messages to arrive in order, byte for byte.
func (p sparkplugPlant) follow(to, from *wire.Client, messages ...*codec.Publish) {
	p.t.Helper()
	for _, m := range messages {
		from.Send(m)
	}
	for _, m := range messages {
		expectMessage(p.t, to, m)
	}
}

func (p sparkplugPlant) expectDeath(got *codec.Publish, bdSeq int) {
	p.t.Helper()
	if string(got.Topic) != "spBv1.0/hall-1/NDEATH/press" || got.QoS != 1 || got.Retain || sparkplugBdSeq(p.t, got.Payload) != bdSeq {
		p.t.Fatalf("got %s, want the NDEATH with bdSeq %d", wire.Describe(got), bdSeq)
	}
}

// takeOver has the press come back while the broker still has its old connection.
// Sparkplug lets the old death come before or after the new births.
func (p sparkplugPlant) takeOver(host, old *wire.Client) *wire.Client {
	press, births := p.connectNode("press", 1), sparkplugBirths(1)
	press.Send(births[0], births[1])
	old.ExpectClosed()
	deaths := 0
	for range 3 {
		switch got := host.Receive(); {
		case strings.Contains(string(got.Topic), "NDEATH"):
			p.expectDeath(got, 0)
			deaths++
		case len(births) > 0 && slices.Equal(got.Payload, births[0].Payload):
			births = births[1:]
		default:
			p.t.Fatalf("the host got %s", wire.Describe(got))
		}
	}
	if deaths != 1 {
		p.t.Fatalf("the takeover caused %d deaths", deaths)
	}
	return press
}

// What got through would reach the host ahead of the oven's own message.
func (p sparkplugPlant) expectNodesKeptApart(host *wire.Client) {
	asPress := sparkplugLogin("oven", nil)
	asPress.ClientID = "press"
	for what, login := range map[string]codec.Connect{"client ID": asPress, "NDEATH": sparkplugLogin("oven", sparkplugDeath("press", 0))} {
		client := wire.Dial(p.t, p.broker.Addr("mqtt"), codec.V5)
		client.Send(&login)
		if !wire.Expect[*codec.Connack](client).Reason.Failed() {
			p.t.Fatalf("the oven connects with the press's %s", what)
		}
	}
	oven := aclLogin(p.t, p.broker.Addr("mqtt"), "oven", "oven", "oven-secret")
	aclExpect(p.t, oven,
		"!publish spBv1.0/hall-1/NDEATH/press", "!publish spBv1.0/hall-1/DDATA/press/ram", "!publish spBv1.0/hall-1/NCMD/press",
		"!publish spBv1.0/hall-2/NDATA/oven", "!publish "+sparkplugStateTopic,
		"!subscribe spBv1.0/hall-1/NCMD/press", "!subscribe spBv1.0/hall-1/NDATA/+", "!subscribe spBv1.0/#")
	aclExpect(p.t, host, "!publish spBv1.0/hall-1/NDATA/press", "!publish spBv1.0/STATE/other")
	if got := oven.Offer(message("spBv1.0/hall-1/NBIRTH/oven", "", true)); got != codec.NotAuthorized {
		p.t.Errorf("a retained birth got %v", got)
	}
	p.follow(host, oven, sparkplugMessage("NBIRTH/oven", sparkplugPayload(0, sparkplugMetric("bdSeq", 0))))
	leave(oven)
}
