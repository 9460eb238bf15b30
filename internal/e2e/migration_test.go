//go:build unix

package e2e

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/manual"
	"github.com/weirmq/weir/internal/testrig/mosquitto"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// migration is a reader of docs/from-mosquitto.md, in a copy of its example.
type migration struct {
	t     *testing.T
	ports movedPorts
	weir  *weir.Broker
	old   *weir.Process
	// atOld and atNew are the brokers' addresses.
	atOld, atNew string
	// passwords are by user name.
	passwords map[string]string
	// retained is the payload that each broker should hold, by topic.
	retained map[string]string
}

func TestMigrationFromMosquitto(t *testing.T) {
	t.Parallel()
	m := newMigration(t)
	m.follow("## The cut-over")
	m.old = mosquitto.Serve(t, m.weir.Dir)
	m.retainMoreThanAQueueHolds()

	m.passwords["weirbridge"] = m.run(m.commands("### 1. Prepare Mosquitto")[0] + `printf %s "$BRIDGE_PASSWORD"`)
	m.old.Wait()
	m.old = mosquitto.Serve(t, m.weir.Dir)
	m.follow("### 2. Start Weir")
	m.weir.Options.Env = []string{"BRIDGE_PASSWORD=" + m.passwords["weirbridge"]}
	m.weir.Restart()

	// Step 3 counts for ten seconds. This waits for the count, and compares more.
	m.awaitCopy(m.atNew)
	m.expectPropertiesCopied()
	m.expectLoginsAndPermissions()
	m.expectEachMessageOnceOnBoth()
	m.moveASubscriber()
	m.changeRetainedOnBoth()
	m.removeTheBridge()
	m.goBack()
}

func newMigration(t *testing.T) *migration {
	m := &migration{
		t: t, ports: movedPorts{}, weir: weir.Prepare(t, weir.Options{}), retained: map[string]string{},
		passwords: map[string]string{"pump": "pump-secret", "office": "office-secret"},
	}
	check(t, os.CopyFS(m.weir.Dir, os.DirFS("../../examples/migration/mosquitto")))
	m.weir.Options.Config = m.ports.apply(t, integrationFile(t, "examples/migration/mosquitto/weir.yaml"))
	m.atOld, m.atNew = m.ports["127.0.0.1:1883"], m.ports["127.0.0.1:2883"]
	m.write("weir.yaml", m.weir.Options.Config)
	m.write("mosquitto.conf", m.withOwnPorts(integrationFile(t, "examples/migration/mosquitto/mosquitto.conf")))
	return m
}

func (m *migration) write(name, text string) {
	check(m.t, os.WriteFile(filepath.Join(m.weir.Dir, name), []byte(text), 0o600))
}

func (m *migration) withOwnPorts(text string) string {
	const host = "127.0.0.1:"
	return strings.NewReplacer("1883", strings.TrimPrefix(m.atOld, host), "2883", strings.TrimPrefix(m.atNew, host)).Replace(text)
}

func (m *migration) commands(heading string) []string {
	return manual.Blocks(m.withOwnPorts(manual.Section(m.t, "from-mosquitto.md", heading)), "sh")
}

func (m *migration) run(script string) string {
	m.t.Helper()
	return aclShell(m.t, m.weir.Dir, fmt.Sprintf("exec 2>&1; export BRIDGE_PASSWORD=%s\n%s", m.passwords["weirbridge"], script))
}

func (m *migration) follow(heading string) { m.run(m.commands(heading)[0]) }

func (m *migration) login(address, user string) *wire.Client {
	return aclLogin(m.t, address, "", user, m.passwords[user])
}

// retain sets a retained message, or with no payload clears one.
func (m *migration) retain(client *wire.Client, topic, payload string) {
	client.Publish(message(topic, payload, true))
	if m.retained[topic] = payload; payload == "" {
		delete(m.retained, topic)
	}
}

// By default Mosquitto sends the bridge 1,024 messages and queues 1,000.
func (m *migration) retainMoreThanAQueueHolds() {
	pump := m.login(m.atOld, "pump")
	pump.Send(&codec.Publish{Topic: []byte("plant/pump/unacknowledged"), Payload: []byte("0"), Retain: true})
	pump.Publish(&codec.Publish{
		Topic: []byte("plant/pump/model"), Payload: []byte("\x00\xff"), QoS: 2, Retain: true,
		Properties: codec.Properties(nil).AddText(codec.PropContentType, "model").AddNumber(codec.PropMessageExpiry, 3600),
	})
	m.retained["plant/pump/unacknowledged"], m.retained["plant/pump/model"] = "0", "\x00\xff"
	for n := range 2500 {
		m.retain(pump, fmt.Sprint("plant/pump/", n), fmt.Sprint("value ", n))
	}
	leave(pump)
}

// awaitCopy waits for the retained messages to reach a broker, and requires it to have no others.
func (m *migration) awaitCopy(address string) {
	m.t.Helper()
	client := m.login(address, "weirbridge")
	client.Subscribe("#", 0)
	for seen := map[string]bool{}; len(seen) < len(m.retained); {
		seen[string(client.Receive().Topic)] = true
	}
	client.Close()
	m.expectRetained(address)
}

func (m *migration) expectRetained(address string) {
	m.t.Helper()
	client, got := m.login(address, "weirbridge"), map[string]string{}
	defer client.Close()
	client.Subscribe("#", 0)
	for len(got) < len(m.retained) {
		if p := client.Receive(); p.Retain {
			got[string(p.Topic)] = string(p.Payload)
		}
	}
	if !maps.Equal(got, m.retained) {
		maps.DeleteFunc(got, func(topic, payload string) bool { return m.retained[topic] == payload })
		m.t.Fatalf("%s should not retain %q", address, got)
	}
}

func (m *migration) expectPropertiesCopied() {
	client := m.login(m.atNew, "office")
	defer leave(client)
	client.Subscribe("plant/pump/model", 2)
	got := client.Receive()
	kind, _ := got.Properties.Data(codec.PropContentType)
	if expiry, _ := got.Properties.Number(codec.PropMessageExpiry); got.QoS != 2 || string(kind) != "model" || expiry == 0 {
		m.t.Errorf("the copy is %s", wire.Describe(got))
	}
}

func (m *migration) expectLoginsAndPermissions() {
	for _, address := range []string{m.atOld, m.atNew} {
		aclExpect(m.t, m.login(address, "pump"), "!publish plant/fan/flow", "!publish commands/pump/stop")
		aclExpect(m.t, m.login(address, "office"), "!publish plant/pump/flow")
		guess := wire.Dial(m.t, address, codec.V5)
		guess.Send(&codec.Connect{Version: codec.V5, CleanStart: true, HasUsername: true, Username: "pump", HasPassword: true, Password: []byte("guess")})
		if !wire.Expect[*codec.Connack](guess).Reason.Failed() {
			m.t.Errorf("%s takes a wrong password", address)
		}
	}
}

// A message that came twice or came back would be ahead of a later one, as the bridge keeps the order.
func (m *migration) expectEachMessageOnceOnBoth() {
	watchers := []*wire.Client{m.login(m.atOld, "office"), m.login(m.atNew, "office")}
	pumps := []*wire.Client{m.login(m.atOld, "pump"), m.login(m.atNew, "pump")}
	for _, watcher := range watchers {
		watcher.Subscribe("plant/+/flow", 2)
	}
	for n := range 14 {
		sent := &codec.Publish{Topic: []byte("plant/pump/flow"), Payload: fmt.Append(nil, n), QoS: byte(n % 3)}
		if sent.QoS == 0 {
			pumps[n%2].Send(sent)
		} else {
			pumps[n%2].Publish(sent)
		}
		for _, watcher := range watchers {
			expectMessage(m.t, watcher, sent)
		}
	}
	for _, watcher := range watchers {
		leave(watcher)
	}
}

func (m *migration) moveASubscriber() {
	dial := func(address string) (*wire.Client, bool) {
		client := wire.Dial(m.t, address, codec.V311)
		login := codec.Connect{ClientID: "pump", HasUsername: true, Username: "pump", HasPassword: true, Password: []byte(m.passwords["pump"])}
		return client, client.Connect(login).SessionPresent
	}
	pump, _ := dial(m.atOld)
	pump.Subscribe("commands/pump/#", 1)
	m.follow("### 4. Move the clients")
	leave(pump)
	inBetween := message("commands/pump/speed", "3", false)
	m.login(m.atOld, "office").Publish(inBetween)
	pump, present := dial(m.atNew)
	if !present {
		m.t.Fatal("Weir has no session for the pump")
	}
	expectMessage(m.t, pump, inBetween)
	leave(pump)
}

// cross returns once all that a broker has acknowledged has reached the other.
func (m *migration) cross(from, to string) {
	watcher, marker := m.login(to, "office"), message("plant/pump/marker", rand.Text(), false)
	watcher.Subscribe("plant/pump/marker", 1)
	m.login(from, "pump").Publish(marker)
	for !bytes.Equal(watcher.Receive().Payload, marker.Payload) { // an earlier marker may be repeated
	}
	watcher.Close()
}

func (m *migration) changeRetainedOnBoth() {
	onOld, onNew := m.login(m.atOld, "pump"), m.login(m.atNew, "pump")
	for n, client := range []*wire.Client{onOld, onNew} {
		m.retain(client, fmt.Sprint("plant/pump/new", n), "added")
		m.retain(client, fmt.Sprint("plant/pump/1", n), "changed")
		m.retain(client, fmt.Sprint("plant/pump/2", n), "")
	}
	m.cross(m.atOld, m.atNew)
	m.cross(m.atNew, m.atOld)

	// A new connection of the bridge brings what it has missed.
	m.weir.Kill()
	m.retain(onOld, "plant/pump/30", "changed in an outage")
	m.retain(onOld, "plant/pump/31", "")
	m.weir.Restart()
	m.cross(m.atOld, m.atNew)
	m.cross(m.atNew, m.atOld)
	m.expectRetained(m.atOld)
	m.expectRetained(m.atNew)
}

func (m *migration) removeTheBridge() {
	steps := m.commands("### 5. Remove the bridge")
	m.run(steps[0])
	m.weir.AwaitLog("the configuration is reloaded")
	m.run(steps[1])
	m.old.Wait()
	var integrations struct{ Items []any }
	if m.weir.Call("GET /integrations", "", &integrations); len(integrations.Items) > 0 {
		m.t.Errorf("the bridge is still there: %v", integrations.Items)
	}
	pump := m.login(m.atNew, "pump")
	m.retain(pump, "plant/pump/40", "changed after the move")
	m.retain(pump, "plant/pump/41", "")
	m.expectRetained(m.atNew)
}

func (m *migration) goBack() {
	m.follow("### The way back")
	m.old = mosquitto.Serve(m.t, m.weir.Dir)
	m.awaitCopy(m.atOld)
	m.cross(m.atOld, m.atNew)
	m.expectRetained(m.atNew)
}

func TestMigrationKeepsUnknownUserNamesOutOfTheACL(t *testing.T) {
	t.Parallel()
	m := newMigration(t)
	m.follow("## The cut-over")
	m.write("mosquitto.acl", "topic public/#\npattern plant/%u/#\n")
	m.run("weir policy import mosquitto.acl")
	m.write("policies/checked.rego", manual.Blocks(manual.Section(t, "from-mosquitto.md", "## What differs"), "rego")[0])
	config, _, _ := strings.Cut(m.weir.Options.Config, "integrations:")
	m.weir.Options.Config = strings.NewReplacer(
		"[users]", "[users], anonymous: true", "mosquitto.passwd", `mosquitto.passwd, grant: {attributes: {checked: "yes"}}`).Replace(config)
	m.weir.Restart()
	aclExpect(t, m.login(m.atNew, "pump"), "publish plant/pump/flow")
	aclExpect(t, m.login(m.atNew, ""), "publish public/news")
	aclExpect(t, m.login(m.atNew, "fan"), "!publish plant/fan/flow", "!subscribe plant/fan/#")
}

// There is no TBMQ or EMQX here to run them against.
func TestMigrationExamplesLoadAndPassTheirPoliciesTests(t *testing.T) {
	t.Parallel()
	for _, broker := range []string{"tbmq", "emqx"} {
		dir := t.TempDir()
		check(t, os.CopyFS(dir, os.DirFS("../../examples/migration/"+broker)))
		if output := aclShell(t, dir, "exec 2>&1; BRIDGE_PASSWORD=secret weir check weir.yaml; weir policy test"); strings.Contains(output, "warning") {
			t.Errorf("%s: %s", broker, output)
		}
	}
}
