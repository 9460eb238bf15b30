//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/mosquitto"
	"github.com/weirmq/weir/internal/testrig/proxy"
	"github.com/weirmq/weir/internal/testrig/redis"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

func TestIntegrationsLoseNothingToOutagesAndKills(t *testing.T) {
	t.Parallel()
	hook, topics := newIntegrationHook(t), newIntegrationTopics(t)
	cloud := mosquitto.Start(t, "persistence true", "max_queued_messages 0")
	toHook, toKafka := proxy.Start(t, hook.Listener.Addr().String()), proxy.StartKafka(t, topics.address)
	out, in := topics.create("out"), topics.create("in")
	setDown := func(down bool) {
		toHook.SetDown(down)
		toKafka.SetDown(down)
		if !down {
			cloud.Restart()
			return
		}
		cloud.Signal(syscall.SIGTERM)
		cloud.Wait()
	}
	dashboard := resume(t, cloud.Addr, "dashboard", false)
	dashboard.Subscribe("edge/#", 1)
	leave(dashboard)

	// Every target is down at the first start.
	setDown(true)
	b := weir.Start(t, weir.Options{Config: weir.Listeners + fmt.Sprintf(`integrations:
  hook: {use: http, topics: ["up/#"], config: {url: "http://%s/in", format: raw}}
  cloud:
    use: mqtt
    topics: ["up/#"]
    publish: ["cloud/#"]
    config: {url: "mqtt://%s", out: [{from: "#", to: "edge/#"}], in: ["cloud/#"]}
  lake:
    use: kafka
    topics: ["up/#"]
    publish: ["lake/#"]
    config: {brokers: [%q], topic: %s, in: {topics: [%s], group: %[5]s, to: "lake/{key}"}}
`, toHook.Addr, cloud.Addr, toKafka.Addr, out, in)})
	for _, source := range []string{"cloud", "lake"} {
		device := resume(t, b.Addr("mqtt"), source+"-device", false)
		device.Subscribe(source+"/#", 1)
		leave(device)
	}
	for _, source := range []string{"cloud", "lake"} {
		awaitIntegration(t, b, source, "tells why nothing comes in", func(s integrationState) bool {
			return s.State == "retrying" && strings.Contains(s.LastError, "not receiving")
		})
	}
	var up, fromCloud, fromLake integrationCount
	up.publish(t, b.Addr("mqtt"), "up/x", 50)
	sinks := []string{"hook", "cloud", "lake"}
	for _, name := range sinks {
		awaitIntegration(t, b, name, "tells of the outage", func(s integrationState) bool {
			return s.State == "retrying" && s.Lag == 100 && strings.Contains(s.LastError, "127.0.0.1:")
		})
	}

	// The kill comes while the web server holds a request, and just after the last
	// messages of each kind have been taken.
	held, killed := make(chan struct{}), make(chan struct{})
	hold := sync.OnceFunc(func() { close(held) })
	hook.answer(func(r *http.Request, body string) int {
		if body == "a75" {
			hold()
			select {
			case <-killed:
			case <-r.Context().Done():
				return http.StatusRequestTimeout
			}
		}
		return http.StatusOK
	})
	setDown(false)
	b.AwaitLog("filters=1")
	for range 5 {
		topics.count(&fromLake, in, 10)
		fromCloud.publish(t, cloud.Addr, "cloud/x", 10)
		up.publish(t, b.Addr("mqtt"), "up/x", 10)
	}
	next(t, held)
	topics.count(&fromLake, in, 100)
	fromCloud.publish(t, cloud.Addr, "cloud/x", 10)
	up.publish(t, b.Addr("mqtt"), "up/x", 100)
	b.Kill()
	close(killed)

	// More comes while Weir is dead, and then while the targets are down again.
	topics.count(&fromLake, in, 10)
	fromCloud.publish(t, cloud.Addr, "cloud/x", 10)
	setDown(true)
	b.Restart()
	up.publish(t, b.Addr("mqtt"), "up/x", 50)
	setDown(false)

	up.expect(t, "the web server", func() string { return next(t, hook.bodies) })
	up.expect(t, "Kafka", topics.reader(out))
	up.expect(t, "Mosquitto", integrationPayloads(resume(t, cloud.Addr, "dashboard", true)))
	fromCloud.expect(t, "the bridge's subscriber", integrationPayloads(resume(t, b.Addr("mqtt"), "cloud-device", true)))
	eventually(t, "the consumer group has committed all", func() bool {
		offsets, err := topics.admin.ListConsumerGroupOffsets(in, map[string][]int32{in: {0}})
		return err == nil && offsets.GetBlock(in, 0).Offset == int64(2*fromLake.last)
	})
	fromLake.expect(t, "Kafka's subscriber", integrationPayloads(resume(t, b.Addr("mqtt"), "lake-device", true)))
	for _, name := range sinks {
		awaitIntegration(t, b, name, "has caught up", func(s integrationState) bool { return s.Lag == 0 && s.DeadLetters == 0 })
	}
}

func TestIntegrationsAreOperatedWithoutARestart(t *testing.T) {
	t.Parallel()
	hook, cloud := newIntegrationHook(t), mosquitto.Start(t)
	config := func(token, prefix string) string {
		return weir.Listeners + fmt.Sprintf(`limits: {packet_size: 2KiB}
integrations:
  hook: {use: http, topics: ["hook/#"], events: [subscribed], config: {url: %q, token: %s}}
  cloud:
    use: mqtt
    topics: ["both/#"]
    publish: ["both/#", "in/allowed"]
    config: {url: "mqtt://%s", version: 3.1.1, client_id: edge, out: [{from: "both/#", to: "%s/#"}], in: [{from: "%[4]s/#", to: "both/#"}, "in/#"]}
`, hook.URL, token, cloud.Addr, prefix)
	}
	b := weir.Start(t, weir.Options{Config: config("s3cret-old", "first")})
	b.AwaitLog("filters=2")
	client := connect(t, b.Addr("mqtt"))
	expectBody := func(t *testing.T, part string) {
		t.Helper()
		if body := next(t, hook.bodies); !strings.Contains(body, part) {
			t.Fatalf("the web server got %s, want %s in it", body, part)
		}
	}

	t.Run("a binary payload, and an event", func(t *testing.T) {
		client.Publish(message("hook/x", "\xff\x00", false))
		expectBody(t, `"payload":"/wA="`)
		client.Subscribe("in/#", 1)
		expectBody(t, `"protocol_version":5,"filter":"in/#"`)
	})

	t.Run("messages that the broker will never take", func(t *testing.T) {
		far := connect(t, cloud.Addr)
		far.Publish(message("in/forbidden", "", false))
		far.Publish(message("in/allowed", strings.Repeat("x", 3000), false))
		far.Publish(message("in/allowed", "fine", false))
		expectMessage(t, client, message("in/allowed", "fine", false))
		eventually(t, "both are counted", func() bool {
			_, metrics := b.Get("/metrics")
			return strings.Contains(metrics, `skipped_total{extension="cloud"} 2`)
		})
	})

	t.Run("a wrong token and a new mapping, by reload", func(t *testing.T) {
		hook.answer(func(r *http.Request, _ string) int {
			if r.Header.Get("Authorization") != "Bearer s3cret-new" {
				return http.StatusUnauthorized
			}
			return http.StatusOK
		})
		client.Publish(message("hook/x", "kept", false))
		awaitIntegration(t, b, "hook", "is refused", func(s integrationState) bool { return strings.Contains(s.LastError, "401") })
		file := filepath.Join(b.Dir, "weir.yaml")
		checked := weir.Spawn(t, exec.Command(weir.Binary(t), "check", "--connect", "--config", file))
		if code, said := checked.Wait(), checked.Stdout.String()+checked.Stderr.String(); code == 0 || !strings.Contains(said, "401") || strings.Contains(said, "s3cret") {
			t.Errorf("weir check exited with %d, saying:\n%s", code, said)
		}

		replaceFile(t, file, config("s3cret-new", "second"))
		expectBody(t, "kept")
		awaitLogged(t, b, "filters=2", 2)
		far := connect(t, cloud.Addr)
		far.Subscribe("second/#", 1)
		client.Subscribe("both/#", 1)
		// An echo would arrive ahead of the message that follows it.
		for i, from := range []*wire.Client{connect(t, b.Addr("mqtt")), connect(t, cloud.Addr), connect(t, b.Addr("mqtt"))} {
			from.Publish(message([]string{"both/x", "second/x"}[i%2], fmt.Sprint(i), false))
			expectMessage(t, client, message("both/x", fmt.Sprint(i), false))
			expectMessage(t, far, message("second/x", fmt.Sprint(i), false))
		}
		if connections := strings.Count(cloud.Stderr.String(), " as edge ("); connections != 2 {
			t.Errorf("the bridge connected %d times, want once for each configuration", connections)
		}
		checked = weir.Spawn(t, exec.Command(weir.Binary(t), "check", "--connect", file))
		if code, said := checked.Wait(), checked.Stderr.String(); code != 0 || !strings.Contains(said, "hook reaches its target") || !strings.Contains(said, "cloud reaches its target") {
			t.Errorf("with the right token, weir check exited with %d, saying:\n%s", code, said)
		}
	})

	_, state := b.CallAs(b.Token(), "GET /integrations", "")
	if b.Stop(); strings.Contains(state+b.Process.Stderr.String(), "s3cret") {
		t.Errorf("a token is in the log or in %s", state)
	}
}

func TestIntegrationsFailOverInACluster(t *testing.T) {
	t.Parallel()
	c, cloud := sharedCluster(t, shortLease, redis.Start(t)), mosquitto.Start(t, "max_queued_messages 0")
	hook, topics := newIntegrationHook(t), newIntegrationTopics(t)
	out, toKafka := topics.create("out"), proxy.StartKafka(t, topics.address)
	var options []weir.Options
	for _, id := range []string{"a", "b"} {
		node := c.node(id)
		node.Config += fmt.Sprintf(`integrations:
  cloud: {use: mqtt, topics: ["both/#"], publish: ["both/#"], config: {url: "mqtt://%s", client_id: site, in: ["both/#"]}}
  hook: {use: http, runtime: builtin, topics: [both/up], config: {url: %q, format: raw}}
  lake: {use: kafka, runtime: builtin, topics: [both/up], config: {brokers: [%q], topic: %s}}
`, cloud.Addr, hook.URL, toKafka.Addr, out)
		options = append(options, node)
	}
	nodes := weir.StartTogether(t, options...)
	awaitReady(t, nodes...)
	eventually(t, "one node has subscribed", func() bool { return countLogged("filters=1", nodes...) > 0 })
	doomed, survivor := nodes[0], nodes[1]
	eventually(t, "one node runs the source", func() bool {
		doomed, survivor = survivor, doomed
		_, metrics := doomed.Get("/metrics")
		return strings.Contains(metrics, `weir_integration_source_running{integration="cloud"} 1`)
	})
	for _, subscriber := range [][3]string{{cloud.Addr, "dashboard", "both/up"}, {survivor.Addr("mqtt"), "device", "both/down"}} {
		client := resume(t, subscriber[0], subscriber[1], false)
		client.Subscribe(subscriber[2], 1)
		leave(client)
	}
	witness := wire.Dial(t, survivor.Addr("mqtt"), codec.V5)
	witness.Connect(codec.Connect{CleanStart: true})
	witness.Subscribe("both/echo/#", 1)
	connect(t, doomed.Addr("mqtt")).Publish(message("both/echo/up", "", false))
	expectMessage(t, witness, message("both/echo/up", "", false))
	eventually(t, "the echo is dropped", func() bool {
		_, metrics := doomed.Get("/metrics")
		return strings.Contains(metrics, `loops_total{extension="cloud"} 1`)
	})
	connect(t, cloud.Addr).Publish(message("both/echo/down", "", false))
	expectMessage(t, witness, message("both/echo/down", "", false))

	var up, down integrationCount
	down.publish(t, cloud.Addr, "both/down", 10)
	up.publish(t, doomed.Addr("mqtt"), "both/up", 50)
	// Two of the sinks have a backlog when the node dies.
	toKafka.SetDown(true)
	hook.answer(func(*http.Request, string) int { return http.StatusInternalServerError })
	up.publish(t, doomed.Addr("mqtt"), "both/up", 50)
	doomed.Kill()
	toKafka.SetDown(false)
	hook.answer(func(*http.Request, string) int { return http.StatusOK })
	down.publish(t, cloud.Addr, "both/down", 10)
	up.publish(t, survivor.Addr("mqtt"), "both/up", 10)
	up.expect(t, "the web server", func() string { return next(t, hook.bodies) })
	up.expect(t, "Kafka", topics.reader(out))
	up.expect(t, "Mosquitto", integrationPayloads(resume(t, cloud.Addr, "dashboard", true)))
	down.expect(t, "the bridge's subscriber", integrationPayloads(resume(t, survivor.Addr("mqtt"), "device", true)))
}
