package mqtt

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/weirmq/weir/internal/testrig/mosquitto"
	"github.com/weirmq/weir/internal/testrig/proxy"
	"github.com/weirmq/weir/internal/testrig/standin"
	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

func TestNothingIsAcknowledgedBeforeItIsStored(t *testing.T) {
	forVersions(t, func(t *testing.T, version string) {
		m := mosquitto.Start(t)
		var down atomic.Bool
		setup := twoWay(`{'url': 'mqtt://%s', %s, 'in': {'from': 'site/#', 'to': 'in/#'}}`, m.Addr, version)
		setup.Host = &sdktest.Host{OnPublish: func(context.Context, []*sdk.Message) error {
			if down.Load() {
				return errors.New("storage is down")
			}
			return nil
		}}
		cloud, retained := remote(t, m.Addr), publish("site/state", "kept", 1)
		retained.Retain = true
		cloud.Publish(retained)
		b := standin.Start(t, New(), setup)
		stop := runSubscribed(b)
		b.Expect("in/state=kept")

		down.Store(true)
		cloud.Publish(publish("site/a", "1", 1))
		b.Await("it tells of the failure", func() bool { return strings.Contains(b.Problem(), "storage is down") })
		stop()
		cloud.Publish(publish("site/a", "2", 2))
		down.Store(false)

		// The next process has the same session, and gets no retained message again.
		b = standin.Start(t, New(), setup)
		b.Run()
		b.Expect("in/state=kept", "in/a=1", "in/a=2")
		cloud.Publish(publish("site", "3", 0))
		b.Expect("in/state=kept", "in/a=1", "in/a=2", "in=3")
		equal(t, b.Problem(), "")
	})
}

func TestNoEcho(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ keys, node string }{
		"5": {`'version': 5`, ""}, "3.1.1": {`'version': '3.1.1'`, ""}, "cluster": {`'version': 5`, "a"},
		"bridge": {`'version': '3.1.1', 'bridge_protocol': true`, ""}, "shared": {`'in': '$share/g/t'`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			m := mosquitto.Start(t)
			setup := twoWay(`{'url': 'mqtt://%s', 'in': '#', %s}`, m.Addr, c.keys)
			setup.Node = c.node
			b := standin.Start(t, New(), setup)
			runSubscribed(b)
			b.Deliver("D", at(1, "t", "same"), at(1, "t", "same"))
			cloud := remote(t, m.Addr)
			cloud.Publish(publish("t", "same", 1))
			cloud.Publish(publish("t", "end", 1))
			b.Expect("t=same", "t=end")
		})
	}
}

func TestMessageThatNeverArrivedHasNoEcho(t *testing.T) {
	t.Parallel()
	m := mosquitto.Start(t, "max_packet_size 200")
	b := standin.Start(t, New(), twoWay(`{'url': 'mqtt://%s', 'in': '#', 'version': '3.1.1'}`, m.Addr))
	runSubscribed(b)
	// The broker hangs up on the second, and so never reads the third.
	b.Deliver("DRR", at(1, "t", "first"), at(1, "t", strings.Repeat("x", 200)), at(1, "lamp", "on"))
	remote(t, m.Addr).Publish(publish("lamp", "on", 1))
	b.Await("another client's message is published", func() bool {
		return slices.ContainsFunc(b.Published(), func(m *sdk.Message) bool { return m.Topic == "lamp" })
	})
}

func TestLoopMarkerEndsARing(t *testing.T) {
	t.Parallel()
	m := mosquitto.Start(t)
	far := standin.Start(t, New(), twoWay(`{'url': 'mqtt://%s', 'in': '#'}`, m.Addr))
	runSubscribed(far)
	b := standin.Start(t, New(), standin.Sink(`{'url': 'mqtt://%s', 'loop_marker': true}`, m.Addr))
	b.Deliver("D", at(1, "t", "round"))
	far.Expect("t=round")
	b.Deliver("D", &sdk.Delivery{Message: far.Published()[0]}, at(1, "t", "end"))
	far.Expect("t=round", "t=end")
	equal(t, b.Value("loops_total", nil), 1)
}

func TestOneClientIDNeverFightsItself(t *testing.T) {
	t.Parallel()
	m := mosquitto.Start(t)
	setup := twoWay(`{'url': 'mqtt://%s', 'client_id': 'edge', 'in': 'in/#'}`, m.Addr)
	setup.Host = &sdktest.Host{}
	var nodes []*standin.Broker
	for _, setup.Node = range []string{"a", "b"} {
		nodes = append(nodes, standin.Start(t, New(), setup))
	}
	runSubscribed(nodes[0])
	equal(t, standin.Start(t, New(), setup).Check(), "")
	for range 3 {
		for _, node := range nodes {
			node.Deliver("D", at(1, "t", ""))
		}
	}
	equal(t, strings.Count(setup.Host.Log(), "msg=connected"), 3)
	standin.Contains(t, setup.Host.Log(), "client_id=edge ", "client_id=edge-a ", "client_id=edge-b ")
}

func TestRemovedRuleEndsItsSubscription(t *testing.T) {
	forVersions(t, func(t *testing.T, version string) {
		m, host := mosquitto.Start(t), &sdktest.Host{}
		start := func(in string) *standin.Broker {
			setup := twoWay(`{'url': 'mqtt://%s', %s, 'in': %s}`, m.Addr, version, in)
			setup.Host = host
			return standin.Start(t, New(), setup)
		}
		runSubscribed(start(`['old', 'kept']`))()
		cloud := remote(t, m.Addr)
		cloud.Publish(publish("old", "queued", 1))
		b := start(`['kept', 'new']`)
		runSubscribed(b)
		for _, topic := range []string{"old", "kept", "new"} {
			cloud.Publish(publish(topic, "x", 1))
		}
		b.Expect("kept=x", "new=x")
		equal(t, b.Value("skipped_total", nil), 1)
	})
}

// The broker says that it has the session, but that is an empty one, which a
// CONNECT whose answer was lost has begun.
func TestSubscribesAgainToASessionBegunUnheard(t *testing.T) {
	forVersions(t, func(t *testing.T, version string) {
		m := mosquitto.Start(t)
		network := proxy.Start(t, m.Addr)
		b := standin.Start(t, New(), twoWay(`{'url': 'mqtt://%s', %s, 'client_id': 'edge', 'in': 't'}`, network.Addr, version))
		runSubscribed(b)()
		m.Restart()
		sprung := network.LoseAnswerTo("edge")
		runSubscribed(b)
		equal(t, sprung(), true)
		remote(t, m.Addr).Publish(publish("t", "x", 1))
		b.Expect("t=x")
	})
}
