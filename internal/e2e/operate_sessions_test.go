//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// sessionsListed follows a list two items at a time, and returns the named fields of each.
func sessionsListed(b *weir.Broker, path string, fields ...string) (rows []string) {
	for cursor := ""; ; {
		var page struct {
			Items []map[string]any
			Next  string
		}
		b.Call("GET "+path+"&limit=2&cursor="+cursor, "", &page)
		for _, item := range page.Items {
			var row []string
			for _, field := range fields {
				row = append(row, fmt.Sprint(item[field]))
			}
			rows = append(rows, strings.Join(row, " "))
		}
		if cursor = page.Next; cursor == "" {
			return rows
		}
	}
}

// awaitListed waits, since a list may trail a client's own actions by a moment.
func awaitListed(t *testing.T, b *weir.Broker, path, fields string, want ...string) {
	t.Helper()
	eventually(t, fmt.Sprintf("%s to list %q", path, want), func() bool {
		return slices.Equal(sessionsListed(b, path, strings.Fields(fields)...), want)
	})
}

func sessionPath(clientID string) string {
	return "/sessions/" + strings.ReplaceAll(url.PathEscape(clientID), ".", "%2E")
}

func sessionsConnect(t *testing.T, b *weir.Broker, version codec.Version, p codec.Connect) *wire.Client {
	t.Helper()
	client := wire.Dial(t, b.Addr("mqtt"), version)
	client.Connect(p)
	return client
}

func operateSessionList(t *testing.T, o operated) {
	sessionsConnect(t, o.far, codec.V311, codec.Connect{ClientID: "list/a", CleanStart: true, Username: "ann", HasUsername: true})
	leave(resume(t, o.far.Addr("mqtt"), "list/b", false))
	resume(t, o.near.Addr("mqtt"), "list/c", false)
	resume(t, o.far.Addr("mqtt"), "list/d", false)
	leave(resume(t, o.near.Addr("mqtt"), "list/e", false))

	const list = "/sessions?prefix=list/"
	awaitListed(t, o.near, list, "client_id connected persistent protocol",
		"list/a true false 3.1.1", "list/b false true 5.0", "list/c true true 5.0", "list/d true true 5.0", "list/e false true 5.0")
	onFar := []string{"list/a", "list/d"}
	if o.near.Admin() == o.far.Admin() {
		onFar = []string{"list/a", "list/c", "list/d"}
	}
	for filter, want := range map[string][]string{
		"state=connected":  {"list/a", "list/c", "list/d"},
		"state=offline":    {"list/b", "list/e"},
		"username=ann":     {"list/a"},
		"contains=t/e":     {"list/e"},
		"type=application": nil, "listener=websocket": nil, "address=10.0.0.0/8": nil,
		"type=device&listener=mqtt&address=127.0.0.1&contains=b": {"list/b"},
		"node=" + sessionsListed(o.near, list+"a", "node")[0]:    onFar,
	} {
		awaitListed(t, o.near, list+"&"+filter, "client_id", want...)
	}
	for _, field := range []string{"address", "cursor", "node", "state", "limit"} {
		expectAnswer(t, o.near, o.near.Token(), "GET /sessions?"+field+"=!", "", http.StatusUnprocessableEntity, "query."+field)
	}
	if table := ctl(t, o.near, "sessions", "list", "--username", "ann"); !strings.Contains(table, "list/a") || strings.Contains(table, "list/b") {
		t.Errorf("the table is\n%s", table)
	}
}

func operateSessionDetails(t *testing.T, o operated) {
	token, lasting := o.near.Token(), codec.Properties(nil).AddNumber(codec.PropSessionExpiry, 3600).AddNumber(codec.PropReceiveMaximum, 1)
	will := &codec.Will{Topic: "details/gone", Payload: []byte("bye"), Properties: codec.Properties(nil).AddNumber(codec.PropWillDelay, 7200)}
	client := sessionsConnect(t, o.far, codec.V5, codec.Connect{ClientID: "details", KeepAlive: 601, Properties: lasting, Will: will})
	client.Subscribe("details/+", 1)
	client.Offer(message("$SYS/details", "refused", false))
	publisher := connect(t, o.near.Addr("mqtt"))
	for _, payload := range []string{"first", "\xff", "ééé"} {
		publisher.Publish(message("details/a", payload, false))
	}
	sent := wire.Expect[*codec.Publish](client)

	expectBacklog := func(parts ...string) {
		t.Helper()
		awaitListed(t, o.near, "/sessions/details/backlog?payload_bytes=5", "in_flight payload payload_base64 size truncated",
			"true first <nil> 5 <nil>", "false <nil> /w== 1 <nil>", "false éé <nil> 6 true")
		for _, part := range append(parts, `"in_flight":1,"backlog":{"messages":2,`, `"filter":"details/+","qos":1`, `"expiry_seconds":3600`,
			`"topic":"details/gone"`, `"payload":"bye"`, `"delay_seconds":3600`) {
			awaitAnswer(t, o.near, "GET /sessions/details", part)
		}
	}
	expectBacklog(`"keep_alive_seconds":601`, fmt.Sprintf(`"messages_in":1,"messages_out":1,"bytes_in":26,"bytes_out":%d,"dropped":1`, sent.Size(codec.V5)))
	ctl(t, o.near, "sessions", "disconnect", "details")
	client.ExpectDisconnect(codec.AdministrativeAction)
	expectBacklog(`"connected":false`, `"expires":`, `"due":`)
	expectAnswer(t, o.near, token, "POST /sessions/details/disconnect", "", http.StatusNotFound, "a connection of")
	expectAnswer(t, o.near, token, "GET /sessions/details/backlog?cursor=x", "", http.StatusUnprocessableEntity, "query.cursor")

	client = resume(t, o.far.Addr("mqtt"), "details", true)
	for _, payload := range []string{"first", "\xff", "ééé"} {
		expectMessage(t, client, message("details/a", payload, false))
	}
	o.near.Call("DELETE /sessions/details", "", nil)
	client.ExpectDisconnect(codec.AdministrativeAction)
	for _, route := range []string{"GET /sessions/details", "GET /sessions/details/backlog", "DELETE /sessions/details"} {
		expectAnswer(t, o.near, token, route, "", http.StatusNotFound, "the session of")
	}
}

func operateOddClientIDs(t *testing.T, o operated) {
	for i, id := range []string{"/", "..", "a/../b/", "<b>?#%2F &</b>", "设备\u202e🙂", strings.Repeat("设", 65535/3)} {
		client, path := resume(t, o.far.Addr("mqtt"), id, false), sessionPath(id)
		if i%2 == 1 {
			leave(client)
		}
		o.near.Call("POST "+path+"/subscriptions", `{"filter": "/"}`, nil)
		awaitListed(t, o.near, "/subscriptions?client_id="+url.QueryEscape(id), "client_id filter", id+" /")
		var detail struct {
			ClientID string `json:"client_id"`
		}
		if err := json.Unmarshal([]byte(ctl(t, o.near, "sessions", "get", "--json", id)), &detail); err != nil || detail.ClientID != id {
			t.Errorf("the details of %q are those of %q: %v", id, detail.ClientID, err)
		}
		o.near.Call("GET "+path+"/backlog", "", nil)
		o.near.Call("DELETE "+path+"/subscriptions/%2F", "", nil)
		o.near.Call("DELETE "+path, "", nil)
		leave(resume(t, o.far.Addr("mqtt"), id, false))
	}
}

func operateRewind(t *testing.T, o operated) {
	app, publisher := resume(t, o.far.Addr("mqtt"), "app-rewound", false), connect(t, o.near.Addr("mqtt"))
	app.Subscribe("rewound", 1)
	publisher.Publish(message("rewound", "history", false))
	expectMessage(t, app, message("rewound", "history", false))
	app.Ping()
	ctl(t, o.near, "sessions", "rewind", "app-rewound", "2d")
	expectMessage(t, app, message("rewound", "history", false))
	leave(app)
	o.near.Call("POST /sessions/app-rewound/rewind", `{"to": "2001-02-03T04:05:06+01:00"}`, nil)
	expectAnswer(t, o.near, o.near.Token(), "GET /sessions/app-rewound", "", http.StatusOK, `"rewound_to":"2001-02-03T03:05:06Z"`)
	expectMessage(t, resume(t, o.far.Addr("mqtt"), "app-rewound", true), message("rewound", "history", false))

	resume(t, o.far.Addr("mqtt"), "not-rewound", false)
	expectAnswer(t, o.near, o.near.Token(), "POST /sessions/not-rewound/rewind", `{"to": "1m"}`, http.StatusUnprocessableEntity, "APPLICATION")
	for _, to := range []string{"yesterday", "2999-01-01T00:00:00Z"} {
		expectAnswer(t, o.near, o.near.Token(), "POST /sessions/app-rewound/rewind", `{"to": "`+to+`"}`, http.StatusUnprocessableEntity, "body.to")
	}
}
