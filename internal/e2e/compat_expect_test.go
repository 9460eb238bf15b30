//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// expectAll starts the broker, and sees all that fill and leaveUnfinished have stored.
func (f fixture) expectAll() {
	f.broker.Restart()
	awaitReady(f.T, f.broker)
	var notes fixtureNotes
	check(f.T, json.Unmarshal(f.retained("notes").Payload, &notes))
	f.expectWitness() // first, as in a cluster its will comes once the killed node is out
	f.expectSettings(notes)
	publisher := f.publisher()
	f.expectSessions(publisher, notes)
	f.expectGroups(publisher, notes)
	f.expectSink(publisher)
	if log := f.broker.Process.Stderr.String(); strings.Contains(log, "passing over") || strings.Contains(log, "damaged") {
		f.Error("the broker could not read all of it")
	}
}

func (f fixture) retained(topic string) *codec.Publish {
	client := connect(f.T, f.broker.Addr("mqtt"))
	client.Subscribe(topic, 1)
	return client.Receive()
}

// expect holds a message to all that it was published with.
func (f fixture) expect(got, want *codec.Publish) {
	f.Helper()
	describe := func(p *codec.Publish) string {
		_, expires := p.Properties.Number(codec.PropMessageExpiry)
		rest := codec.Properties(nil).AddExcept(p.Properties, codec.PropMessageExpiry, codec.PropSubscriptionID, codec.PropTopicAlias)
		return fmt.Sprintf("%s %q, QoS %d, retain %v, expires %v, %q", p.Topic, p.Payload, p.QoS, p.Retain, expires, []byte(rest))
	}
	if describe(got) != describe(want) {
		f.Fatalf("got %s\nwant %s", describe(got), describe(want))
	}
}

// expectAgain receives a message that was in flight, and leaves it so.
func (f fixture) expectAgain(client *wire.Client, want *codec.Publish, id uint16) {
	f.Helper()
	got := wire.Expect[*codec.Publish](client)
	if f.expect(got, want); !got.Dup || got.PacketID != id {
		f.Fatalf("got %s, want a repeat of packet %d", wire.Describe(got), id)
	}
}

func (f fixture) expectSettings(notes fixtureNotes) {
	for route, part := range map[string]string{
		"GET /blocked":                          `"reason":"a reason"`,
		"GET /audit":                            `"operation":"tokens.create"`,
		"GET /sessions/device":                  `"site":"north"`,
		"GET /sessions/app-reader":              `"type":"application"`,
		"GET /credentials/entry?username=alice": `"plant/#"`,
		"GET /integrations/hook":                `"state":"paused"`,
		"GET /integrations/hook/dead-letters":   `422`,
	} {
		expectAnswer(f.T, f.broker, notes.Token, route, "", http.StatusOK, part)
	}
	expectAnswer(f.T, f.broker, notes.Token, "POST /integrations/hook/resume", "", http.StatusForbidden, "")
	for want, hello := range map[codec.Reason]codec.Connect{
		codec.Success:               {Username: "bob", Password: []byte("imported")},
		codec.BadUsernameOrPassword: {Username: "bob", Password: []byte("wrong")},
		codec.Banned:                {ClientID: "banned"},
	} {
		client := f.dial(codec.V5)
		hello.Version, hello.CleanStart = codec.V5, true
		client.Send(&hello)
		if got := wire.Expect[*codec.Connack](client).Reason; got != want {
			f.Errorf("%s got %v, want %v", wire.Describe(&hello), got, want)
		}
	}
}

func (f fixture) expectWitness() {
	witness := f.session("witness", true, nil)
	backlog := []*codec.Publish{wire.Expect[*codec.Publish](witness), wire.Expect[*codec.Publish](witness), wire.Expect[*codec.Publish](witness)}
	f.expect(backlog[0], atQoS2(message("witness/half", "once", false)))
	f.expect(backlog[1], message("witness/half", "newer", false))
	f.expect(backlog[2], message("witness/will", "at once", false))

	sender, again := f.session("sender", true, nil), unreleased()
	again.Dup = true
	sender.Publish(again)
	sender.Publish(message("witness/end", "", false))
	f.expect(witness.Receive(), message("witness/end", "", false))
	f.expect(f.retained("witness/half"), message("witness/half", "newer", true))

	f.broker.Call("DELETE /sessions/sleeper", "", nil)
	f.expect(witness.Receive(), message("witness/will", "delayed", false))
}

func (f fixture) expectSessions(publisher *wire.Client, notes fixtureNotes) {
	f.expect(f.retained("plant/state"), plantInFlight()[0])
	later := message("plant/backlog", "new", false)
	publisher.Publish(later)
	backlog := append(plantBacklog(), message("plant/backlog", lastWords, false), later)

	for _, id := range fixtureReaders {
		reader := f.session(id, true, nil)
		reader.AwaitAck(codec.TypePubrel, notes.InFlight[id][1])
		for i, want := range plantInFlight() {
			if i != 1 {
				f.expectAgain(reader, want, notes.InFlight[id][i])
			}
		}
		for _, want := range backlog {
			got := wire.Expect[*codec.Publish](reader)
			f.expect(got, want)
			if number, _ := got.Properties.Number(codec.PropSubscriptionID); number != 300 {
				f.Errorf("%s lacks its subscription's identifier", wire.Describe(got))
			}
		}
		if id == "app-reader" {
			f.broker.Call("POST /sessions/app-reader/rewind", `{"to": "2001-01-01T00:00:00Z"}`, nil)
			f.expect(wire.Expect[*codec.Publish](reader), message("plant/a", "delivered", false))
		}
	}
	old := f.session("old", true, nil)
	for _, want := range backlog {
		want.Properties = nil
		f.expect(wire.Expect[*codec.Publish](old), want)
	}
}

func (f fixture) expectGroups(publisher *wire.Client, notes fixtureNotes) {
	for _, id := range fixtureMembers {
		publisher.Publish(message("jobs/"+id, "new", false))
		member := f.session(id, true, nil)
		f.expectAgain(member, atQoS2(message("jobs/"+id, "lent", false)), notes.InFlight[id][0])
		f.expect(member.Receive(), message("jobs/"+id, "waits", false))
		f.expect(member.Receive(), message("jobs/"+id, "new", false))
	}
}

func (f fixture) expectSink(publisher *wire.Client) {
	type envelope struct{ Event, Payload, Filter string }
	var got []envelope
	await := func(last envelope) {
		for !slices.Contains(got, last) {
			var e envelope
			check(f.T, json.Unmarshal([]byte(next(f.T, f.hook.bodies)), &e))
			got = append(got, e)
		}
	}
	want := []envelope{{"message", "first", ""}, {"message", "second", ""}, {"unsubscribed", "", "dropped"}, {"message", "new", ""}, {"message", "rejected", ""}}
	publisher.Publish(message("hook/a", "new", false))
	f.broker.Call("POST /integrations/hook/resume", "", nil)
	await(want[3])
	f.broker.Call("POST /integrations/hook/dead-letters/retry", `{"all": true}`, nil)
	await(want[4])
	// A call that is slow may be repeated.
	var firsts []envelope
	for _, e := range got {
		if !slices.Contains(firsts, e) {
			firsts = append(firsts, e)
		}
	}
	if !slices.Equal(firsts, want) {
		f.Errorf("the web server got %q, want %q", got, want)
	}
}
