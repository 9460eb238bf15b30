//go:build unix

package e2e

import (
	"encoding/json"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// A fixture holds one of everything. Those of earlier formats stay as they are, so
// what is added to one is expected only if its notes have it.

// fixtureConfig keeps backlogs for a century, and the rest lasts for as long as MQTT allows.
const (
	fixtureConfig = weir.Listeners + `auth: {chain: [users], anonymous: true}
clients: {applications: ["app-*"]}
limits: {mailbox_age: 36500d, stream_age: 36500d, connect_timeout: 1m}
extensions: {users: {use: basic, runtime: builtin}}
integrations: {hook: {use: http, runtime: builtin, topics: [hook/#], events: [unsubscribed], config: {url: "${HOOK}"}}}
`
	longestInterval = math.MaxUint32 - 1
	lastWords       = "only the log has this"
)

var (
	fixtureReaders = []string{"device", "app-reader"}
	fixtureMembers = []string{"member", "app-member"}
)

// fixtureNotes are what the broker chose. A fixture has them as a retained message.
type fixtureNotes struct {
	Token string
	// InFlight has each client's packet IDs, in the order sent.
	InFlight map[string][]uint16
}

type fixture struct {
	*testing.T
	broker *weir.Broker
	hook   *integrationHook
}

// prepareFixture returns a broker that has not been started, with more configuration.
func prepareFixture(t *testing.T, more string) fixture {
	hook := newIntegrationHook(t)
	return fixture{t, weir.Prepare(t, weir.Options{Config: fixtureConfig + more, Env: []string{"HOOK=" + hook.URL}}), hook}
}

func (f fixture) dial(version codec.Version) *wire.Client {
	return wire.Dial(f, f.broker.Addr("mqtt"), version)
}

// session connects to one that never ends. "device" logs in, and "old" speaks MQTT 3.1.1.
func (f fixture) session(id string, present bool, will *codec.Will) *wire.Client {
	f.Helper()
	version, hello := codec.V5, codec.Connect{ClientID: id, Will: will, Properties: codec.Properties(nil).AddNumber(codec.PropSessionExpiry, math.MaxUint32)}
	switch id {
	case "device":
		hello.Username, hello.Password = "alice", []byte("put")
	case "old":
		version, hello.Properties = codec.V311, nil
	}
	client := f.dial(version)
	if got := client.Connect(hello).SessionPresent; got != present {
		f.Fatalf("session present for %q: got %v", id, got)
	}
	return client
}

func (f fixture) publisher() *wire.Client {
	client := f.dial(codec.V5)
	client.Connect(codec.Connect{ClientID: "publisher", CleanStart: true})
	return client
}

func atQoS2(p *codec.Publish) *codec.Publish {
	p.QoS = 2
	return p
}

func withEveryProperty(p *codec.Publish) *codec.Publish {
	p.Properties = codec.Properties(nil).AddNumber(codec.PropPayloadFormat, 1).AddText(codec.PropContentType, "text/plain").
		AddText(codec.PropResponseTopic, "replies").AddData(codec.PropCorrelationData, []byte{0, 1}).AddUser("a", "1").AddUser("a", "2").
		AddNumber(codec.PropMessageExpiry, longestInterval)
	return p
}

func plantInFlight() []*codec.Publish {
	return []*codec.Publish{
		withEveryProperty(message("plant/state", "retained", true)),
		atQoS2(message("plant/a", "awaits PUBCOMP", false)),
		message("plant/a", "awaits PUBACK", false),
		atQoS2(message("plant/a", "awaits PUBREC", false)),
	}
}

func plantBacklog() []*codec.Publish {
	return []*codec.Publish{
		withEveryProperty(message("plant/backlog", "waits", false)),
		message("plant/backlog", strings.Repeat("mailboxes share this. ", 30), false),
		atQoS2(message("plant/backlog", "", false)),
	}
}

// unreleased is a QoS 2 message whose sender has yet to send PUBREL.
func unreleased() *codec.Publish {
	return &codec.Publish{Topic: []byte("witness/half"), Payload: []byte("once"), QoS: 2, Retain: true, PacketID: 7}
}

// fill stores all but what leaveUnfinished does.
func (f fixture) fill() {
	notes := fixtureNotes{Token: newToken(f.broker, "kept", "read-only"), InFlight: map[string][]uint16{}}
	f.broker.Call("PUT /credentials/entry", `{"username": "alice", "password": "put", "grant": {"subscribe": ["plant/#"], "attributes": {"site": "north"}}}`, nil)
	f.broker.Call("POST /credentials/import", "username,password\nbob,imported\n", nil)
	f.broker.Call("POST /blocked", `{"kind": "client_id", "value": "banned", "reason": "a reason"}`, nil)

	publisher := f.publisher()
	f.fillSessions(publisher, notes)
	f.fillGroups(publisher, notes)
	f.fillWitness()
	f.fillSink(publisher)
	text, err := json.Marshal(notes)
	check(f.T, err)
	publisher.Publish(message("notes", string(text), true))
	leave(publisher)
}

func (f fixture) fillSessions(publisher *wire.Client, notes fixtureNotes) {
	publisher.Publish(plantInFlight()[0])
	readers := map[string]*wire.Client{}
	take := func(id string) {
		notes.InFlight[id] = append(notes.InFlight[id], wire.Expect[*codec.Publish](readers[id]).PacketID)
	}
	for _, id := range fixtureReaders {
		readers[id] = f.session(id, false, nil)
		readers[id].Request(codec.Subscribe{
			Subscriptions: []codec.Subscription{{Filter: "plant/#", QoS: 2}}, Properties: codec.Properties(nil).AddNumber(codec.PropSubscriptionID, 300),
		})
		take(id)
	}
	for _, p := range append([]*codec.Publish{message("plant/a", "delivered", false)}, plantInFlight()[1:]...) {
		publisher.Publish(p)
	}
	for id, reader := range readers {
		reader.Receive()
		for range plantInFlight()[1:] {
			take(id)
		}
		reader.Send(&codec.Ack{Kind: codec.TypePubrec, PacketID: notes.InFlight[id][1]})
		reader.AwaitAck(codec.TypePubrel, notes.InFlight[id][1])
		leave(reader)
	}
	old := f.session("old", false, nil)
	old.Subscribe("plant/backlog", 2)
	leave(old)
	for _, p := range plantBacklog() {
		publisher.Publish(p)
	}
}

func (f fixture) fillGroups(publisher *wire.Client, notes fixtureNotes) {
	for _, id := range fixtureMembers {
		member := f.session(id, false, nil)
		member.Subscribe("$share/group/jobs/"+id, 2)
		publisher.Publish(atQoS2(message("jobs/"+id, "lent", false)))
		notes.InFlight[id] = []uint16{wire.Expect[*codec.Publish](member).PacketID}
		leave(member)
		publisher.Publish(message("jobs/"+id, "waits", false))
	}
}

func (f fixture) fillWitness() {
	witness := f.session("witness", false, nil)
	witness.Subscribe("witness/#", 2)
	leave(witness)

	sender := f.session("sender", false, nil)
	sender.Send(unreleased())
	sender.AwaitAck(codec.TypePubrec, unreleased().PacketID)
	sender.Publish(message("witness/half", "newer", true))
	leave(sender)

	delay := codec.Properties(nil).AddNumber(codec.PropWillDelay, longestInterval)
	sleeper := f.session("sleeper", false, &codec.Will{Topic: "witness/will", Payload: []byte("delayed"), QoS: 1, Properties: delay})
	sleeper.Send(&codec.Disconnect{Reason: codec.DisconnectWithWill})
	sleeper.ExpectClosed()
}

func (f fixture) fillSink(publisher *wire.Client) {
	f.hook.answer(func(*http.Request, string) int { return http.StatusUnprocessableEntity })
	publisher.Publish(message("hook/a", "rejected", false))
	awaitIntegration(f.T, f.broker, "hook", "has a dead letter", func(s integrationState) bool { return s.DeadLetters == 1 })
	f.broker.Call("POST /integrations/hook/pause", "", nil)
	// In one write, and so in one record of the log.
	publisher.Send(&codec.Publish{Topic: []byte("hook/a"), Payload: []byte("first")}, &codec.Publish{Topic: []byte("hook/a"), Payload: []byte("second")})
	publisher.Subscribe("dropped", 0)
	publisher.Unsubscribe("dropped")
	awaitIntegration(f.T, f.broker, "hook", "has a backlog", func(s integrationState) bool { return s.Lag == 3 })
}

// leaveUnfinished leaves a client connected, and returns what publishes the last message.
func (f fixture) leaveUnfinished() (publishLast func()) {
	f.dial(codec.V5).Connect(codec.Connect{ClientID: "crasher", CleanStart: true, Will: &codec.Will{Topic: "witness/will", Payload: []byte("at once"), QoS: 1}})
	publisher := f.publisher()
	return func() { publisher.Publish(message("plant/backlog", lastWords, false)) }
}
