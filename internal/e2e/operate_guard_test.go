//go:build unix

package e2e

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// guardAttempt returns the answer to a CONNECT.
func guardAttempt(t *testing.T, b *weir.Broker, p codec.Connect) codec.Reason {
	t.Helper()
	client := wire.Dial(t, b.Addr("mqtt"), codec.V5)
	defer client.Close()
	p.Version, p.CleanStart = codec.V5, true
	client.Send(&p)
	return wire.Expect[*codec.Connack](client).Reason
}

func guardExpect(t *testing.T, b *weir.Broker, clientID string, want codec.Reason) {
	t.Helper()
	if got := guardAttempt(t, b, codec.Connect{ClientID: clientID}); got != want {
		t.Fatalf("%q got %v, want %v", clientID, got, want)
	}
}

// guardPages follows a list's cursors, one item at a time.
func guardPages[T any](b *weir.Broker, route string) (items []T) {
	for cursor := ""; ; {
		var page struct {
			Items []T
			Next  string
		}
		b.Call(route+"&limit=1&cursor="+cursor, "", &page)
		if items, cursor = append(items, page.Items...), page.Next; cursor == "" {
			return items
		}
	}
}

func operateBlocked(t *testing.T, o operated) {
	const id = "blocked/../<b>é 泵\u202e"
	client := wire.Dial(t, o.far.Addr("mqtt"), codec.V5)
	client.Connect(codec.Connect{ClientID: id, CleanStart: true})
	made := ctl(t, o.near, "blocked", "add", "client_id", id, "--reason", "guard: stolen", "--for", "7d", "--json")
	if !strings.Contains(made, `"disconnected":1`) || !strings.Contains(made, `"expires"`) || strings.Contains(made, "missing") {
		t.Errorf("blocking answered %s", made)
	}
	guardExpect(t, o.far, id, codec.Banned)
	client.ExpectDisconnect(codec.NotAuthorized)

	o.near.Call("POST /blocked", `{"kind": "client_id_pattern", "value": "blocked-*", "reason": "guard"}`, nil)
	o.near.Call("POST /blocked", `{"kind": "address", "value": "192.0.2.7/24", "reason": "guard"}`, nil)
	guardExpect(t, o.far, "blocked-7", codec.Banned)
	type block struct{ Value, By string }
	want := []block{{"192.0.2.0/24", "root"}, {id, "root"}, {"blocked-*", "root"}}
	if got := guardPages[block](o.far, "GET /blocked?search=GUARD"); !slices.Equal(got, want) {
		t.Errorf("the blocks are %q", got)
	}
	if got := guardPages[block](o.far, "GET /blocked?kind=client_id"); !slices.Equal(got, want[1:2]) {
		t.Errorf("the blocked client IDs are %q", got)
	}

	token := o.near.Token()
	for body, field := range map[string]string{
		`{"kind": "address", "value": "192.0.2"}`:              "body.value",
		`{"kind": "username_pattern", "value": "^a.+$"}`:       "body.value",
		`{"kind": "username", "value": "a\u0000"}`:             "body.value",
		`{"kind": "name", "value": "a"}`:                       "body.kind",
		`{"kind": "username", "value": "guard", "for": "10"}`:  "body.for",
		`{"kind": "username", "value": "guard", "for": "-1h"}`: "body.for",
	} {
		expectAnswer(t, o.near, token, "POST /blocked", body, http.StatusUnprocessableEntity, field)
	}
	expectAnswer(t, o.near, token, "GET /blocked?cursor=x", "", http.StatusUnprocessableEntity, "query.cursor")
	expectAnswer(t, o.near, token, "POST /blocked/remove", `{"kind": "username", "value": "guard"}`, http.StatusNotFound, "guard")
	ctl(t, o.near, "blocked", "remove", "client_id", id)
	guardExpect(t, o.far, id, codec.Success)
}

func operateUnauthorized(t *testing.T, o operated) {
	const id = "refused/<é>"
	login := codec.Connect{ClientID: id, Username: "guard", HasUsername: true, Password: []byte("hunter2"), HasPassword: true}
	client := wire.Dial(t, o.far.Addr("mqtt"), codec.V5)
	client.Connect(login)
	for range 2 {
		client.Offer(message("$SYS/mine", "", false))
	}
	login.Properties = login.Properties.AddText(codec.PropAuthMethod, "unheard-of")
	for range 3 {
		guardAttempt(t, o.far, login)
	}

	type entry struct {
		Action, Username, Address, Topic string
		Count                            int
	}
	route, want := "GET /unauthorized?address=127.0.0.0/8&client_id="+url.QueryEscape(id), []entry{
		{"connect", "guard", "127.0.0.1", "", 3}, {"publish", "guard", "127.0.0.1", "$SYS/mine", 2},
	}
	eventually(t, "the refusals are listed", func() bool { return slices.Equal(guardPages[entry](o.near, route), want) })
	if table := ctl(t, o.near, "unauthorized", "list", "--username", "guard"); !strings.Contains(table, "unheard-of") || strings.Contains(table, "hunter2") {
		t.Errorf("the list is\n%s", table)
	}

	token, first := o.near.Token(), guardPages[struct{ ID string }](o.near, route)[0].ID
	expectAnswer(t, o.near, token, "GET /unauthorized?address=here", "", http.StatusUnprocessableEntity, "query.address")
	expectAnswer(t, o.near, token, "POST /unauthorized/clear", `{}`, http.StatusUnprocessableEntity, "body.all")
	expectAnswer(t, o.near, token, "POST /unauthorized/clear", fmt.Sprintf(`{"ids": [%q]}`, first), http.StatusOK, `"count":1`)
	if got := guardPages[entry](o.near, route); !slices.Equal(got, want[1:]) {
		t.Errorf("%v are left", got)
	}
	expectAnswer(t, o.near, token, "POST /unauthorized/clear", `{"username": "guard"}`, http.StatusOK, `"count":1`)
}

func operateNodes(t *testing.T, o operated) {
	type node struct {
		Name, Version, Problem string
		Ready, Draining        bool
		Connections            int
		Partitions             []int
		Memory                 int64 `json:"memory_bytes"`
		Drain                  struct{ Disconnected int }
	}
	var list struct{ Items []node }
	o.near.Call("GET /nodes", "", &list)
	far := list.Items[0] // it comes before "near"
	if alone := o.near.Admin() == o.far.Admin(); alone != (len(list.Items) == 1) || !far.Ready || far.Version == "" || far.Memory < 1<<20 {
		t.Fatalf("the nodes are %+v", list.Items)
	}
	path := " /nodes/" + url.PathEscape(far.Name)
	eventually(t, "the node leads a partition", func() bool { o.near.Call("GET"+path, "", &far); return len(far.Partitions) > 0 })

	client := resume(t, o.far.Addr("mqtt"), "drained", false)
	ctl(t, o.near, "nodes", "drain", far.Name, "--rate", "1000")
	if status, why := o.far.Get("/readyz"); status != http.StatusServiceUnavailable || !strings.Contains(why, "draining") {
		t.Errorf("/readyz says %d %s", status, why)
	}
	client.ExpectDisconnect(codec.UseAnotherServer)
	guardExpect(t, o.far, "late", codec.UseAnotherServer)
	eventually(t, "the node is drained", func() bool {
		o.near.Call("GET"+path, "", &far)
		return far.Draining && !far.Ready && far.Connections == 0 && far.Drain.Disconnected > 0
	})
	expectAnswer(t, o.near, o.near.Token(), "DELETE"+path+"/drain", "", http.StatusOK, `"ready":true`)
	leave(resume(t, o.far.Addr("mqtt"), "drained", true))
	expectAnswer(t, o.near, o.near.Token(), "POST /nodes/absent/drain", "", http.StatusNotFound, "absent")
	expectAnswer(t, o.near, o.near.Token(), "POST"+path+"/drain", `{"rate": -1}`, http.StatusUnprocessableEntity, "body.rate")
}

func operateListeners(t *testing.T, o operated) {
	for _, listener := range []string{
		`{"name":"mqtt","type":"tcp","address":"` + o.near.Addr("mqtt") + `"}`,
		`{"name":"websocket","type":"ws","address":"` + o.near.Addr("websocket") + `","path":"/mqtt"}`,
	} {
		expectAnswer(t, o.near, o.near.Token(), "GET /listeners", "", http.StatusOK, listener)
	}
}

// The requests are those that a browser makes for a page. After DNS rebinding, the
// page's own name leads to loopback, and so is the Host too.
func operateWebSocketOrigins(t *testing.T, o operated) {
	address := o.far.Addr("websocket")
	_, port, _ := net.SplitHostPort(address)
	for _, page := range []struct {
		origin, host string
		want         int
	}{
		{"http://localhost:8083", address, http.StatusSwitchingProtocols},
		{"https://site.example", address, http.StatusForbidden},
		{"http://localhost.site.example", address, http.StatusForbidden},
		{"http://192.0.2.1:" + port, address, http.StatusForbidden},
		{"null", address, http.StatusForbidden},
		{"http://rebound.example:" + port, "rebound.example:" + port, http.StatusForbidden},
		{"http://0.0.0.0:" + port, "localhost:" + port, http.StatusForbidden},
	} {
		socket, err := net.DialTimeout("tcp", address, weir.Patience)
		check(t, err)
		_, err = fmt.Fprintf(socket, "GET /mqtt HTTP/1.1\r\nHost: %s\r\nOrigin: %s\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"+
			"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Protocol: mqtt\r\n\r\n", page.host, page.origin)
		check(t, err)
		response, err := http.ReadResponse(bufio.NewReader(socket), nil)
		check(t, err)
		if _, _ = socket.Close(), response.Body.Close(); response.StatusCode != page.want {
			t.Errorf("a page of %s got status %d, want %d", page.origin, response.StatusCode, page.want)
		}
	}
}

// A rolling restart waits for each node to turn ready again.
func TestADrainEndsWithItsProcess(t *testing.T) {
	b := weir.Start(t, weir.Options{Config: weir.Listeners})
	var nodes struct{ Items []struct{ Name string } }
	b.Call("GET /nodes", "", &nodes)
	b.Call("POST /nodes/"+url.PathEscape(nodes.Items[0].Name)+"/drain", "", nil)
	guardExpect(t, b, "early", codec.UseAnotherServer)
	b.Kill()
	b.Restart()
	eventually(t, "it is ready", func() bool { return isReady(b) })
	guardExpect(t, b, "later", codec.Success)
}

func TestConfiguredRatesRefuseAndBlocksOutlastAKill(t *testing.T) {
	b := weir.Start(t, weir.Options{Config: weir.Listeners + "rates: {client_bytes_in: 1KiB, address_connects: 2, excess: refuse}\n"})
	client := connect(t, b.Addr("mqtt"))
	client.Publish(message("a", strings.Repeat("x", 1<<20), false))
	client.Send(&codec.Publish{Topic: []byte("a")})
	client.ExpectDisconnect(codec.MessageRateTooHigh)
	eventually(t, "a connection is one too many", func() bool { return guardAttempt(t, b, codec.Connect{ClientID: "eager"}) == codec.QuotaExceeded })

	b.Call("POST /blocked", `{"kind": "address", "value": "127.0.0.0/8"}`, nil)
	b.Kill()
	b.Restart()
	guardExpect(t, b, "anyone", codec.Banned)
}
