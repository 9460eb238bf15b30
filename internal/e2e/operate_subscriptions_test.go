//go:build unix

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/wire"
)

func operateSubscriptions(t *testing.T, o operated) {
	clean := sessionsConnect(t, o.far, codec.V5, codec.Connect{ClientID: "subs-clean", CleanStart: true})
	clean.Subscribe("subs/own", 0)
	leave(resume(t, o.far.Addr("mqtt"), "subs-offline", false))
	ctl(t, o.near, "subscriptions", "add", "subs-clean", "subs/+/t")
	o.near.Call("POST /sessions/subs-offline/subscriptions", `{"filter": "subs/#", "qos": 2}`, nil)
	o.near.Call("POST /sessions/subs-offline/subscriptions", `{"filter": "subs/own", "qos": 0}`, nil)
	const fields = "client_id filter qos"
	awaitListed(t, o.near, "/subscriptions?contains=subs/", fields, "subs-clean subs/+/t 1", "subs-clean subs/own 0", "subs-offline subs/# 2", "subs-offline subs/own 0")
	awaitListed(t, o.near, "/subscriptions?contains=subs&topic=subs/a/t", fields, "subs-clean subs/+/t 1", "subs-offline subs/# 2")
	awaitListed(t, o.near, "/subscriptions?filter=subs/own", "client_id", "subs-clean", "subs-offline")

	publisher := connect(t, o.near.Addr("mqtt"))
	publisher.Publish(message("subs/a/t", "added", false))
	expectMessage(t, clean, message("subs/a/t", "added", false))
	expectMessage(t, resume(t, o.far.Addr("mqtt"), "subs-offline", true), message("subs/a/t", "added", false))
	ctl(t, o.near, "subscriptions", "remove", "subs-clean", "subs/+/t")
	publisher.Publish(message("subs/a/t", "removed", false))
	publisher.Publish(message("subs/own", "kept", false))
	expectMessage(t, clean, message("subs/own", "kept", false))

	token := o.near.Token()
	expectAnswer(t, o.near, token, "DELETE /sessions/subs-clean/subscriptions/absent", "", http.StatusNotFound, "the subscription to")
	expectAnswer(t, o.near, token, "POST /sessions/subs-absent/subscriptions", `{"filter": "a"}`, http.StatusNotFound, "the session of")
	expectAnswer(t, o.near, token, "GET /subscriptions?topic=a/%2B", "", http.StatusUnprocessableEntity, "query.topic")
	for body, field := range map[string]string{
		`{"filter": "a/#/b"}`: "body.filter", `{"filter": "a", "qos": 3}`: "body.qos", `{"filter": "$share/g/a", "no_local": true}`: "body.no_local",
		`{"filter": "` + strings.Repeat("a/", 1000) + `"}`: "levels",
	} {
		expectAnswer(t, o.near, token, "POST /sessions/subs-clean/subscriptions", body, http.StatusUnprocessableEntity, field)
	}
}

func operateGroups(t *testing.T, o operated) {
	leave(resume(t, o.far.Addr("mqtt"), "groups-offline", false))
	for _, name := range []string{"a", "b", "c"} {
		o.near.Call("POST /sessions/groups-offline/subscriptions", `{"filter": "$share/`+name+`/groups"}`, nil)
	}
	connect(t, o.far.Addr("mqtt")).Publish(message("groups", "waits", false))
	member := sessionsConnect(t, o.far, codec.V5, codec.Connect{ClientID: "groups-clean", CleanStart: true})
	member.Subscribe("$share/b/groups", 1)
	wire.Expect[*codec.Publish](member)
	awaitListed(t, o.near, "/groups?contains=/groups", "name strategy member_count connected in_flight waiting",
		"$share/a/groups round_robin 1 0 0 1", "$share/b/groups round_robin 2 1 1 0", "$share/c/groups round_robin 1 0 0 1")
	const members = `[{"client_id":"groups-clean","connected":true,"in_flight":1},{"client_id":"groups-offline","connected":false,"in_flight":0}]`
	if listed := ctl(t, o.near, "groups", "list", "--json", "--contains", "b/groups"); !strings.Contains(listed, members) {
		t.Errorf("got %s", listed)
	}
}
