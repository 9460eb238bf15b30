//go:build unix

package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/testrig/weir"
)

// operateIntegrations adds a sink by a reload, uses every route on it, and removes it.
func operateIntegrations(t *testing.T, o operated) {
	hook := newIntegrationHook(t)
	sink := fmt.Sprintf("integrations: {steered: {use: http, runtime: builtin, topics: [steered/#], config: {url: %q, format: raw}}}\n", hook.URL)
	await := func(what string, holds func(integrationState) bool) {
		t.Helper()
		awaitIntegration(t, o.near, "steered", what, holds)
	}
	refuse := func(status int, bodies ...string) {
		hook.answer(func(_ *http.Request, body string) int {
			if slices.Contains(bodies, body) {
				return status
			}
			return http.StatusOK
		})
	}
	expectBody := func(want string) {
		t.Helper()
		if got := next(t, hook.bodies); got != want {
			t.Fatalf("the web server got %q, want %q", got, want)
		}
	}
	type letter struct{ ID, Payload, Reason string }
	letters := func(query string) (page struct {
		Items []letter
		Next  string
	},
	) {
		o.near.Call("GET /integrations/steered/dead-letters"+query, "", &page)
		return page
	}
	o.reconfigure(t, func(text string) string { return text + sink })
	token := o.near.Token()

	ctl(t, o.near, "integrations", "pause", "steered")
	eventually(t, "the other node has heard", func() bool {
		_, metrics := o.far.Get("/metrics")
		return strings.Contains(metrics, `weir_integration_state{integration="steered",state="paused"} 1`)
	})
	var count integrationCount
	count.publish(t, o.far.Addr("mqtt"), "steered/x", 5)
	await("has a backlog", func(s integrationState) bool { return s.Lag == 10 && s.Delivered == 0 })
	if listed := ctl(t, o.near, "integrations", "list"); !strings.Contains(listed, "paused") {
		t.Errorf("the list is:\n%s", listed)
	}
	if o.near.Dir != o.far.Dir {
		expectAnswer(t, o.near, token, "GET /kafka/groups", "", http.StatusOK, `{"name":"steered","kind":"sink","state":"paused","lag":10}`)
	}
	o.near.Call("POST /integrations/steered/resume", "", nil)
	count.expect(t, "the web server", func() string { return next(t, hook.bodies) })

	large := strings.Repeat("x", 1_000_000)
	refuse(http.StatusUnprocessableEntity, "first", "second", large)
	client := connect(t, o.far.Addr("mqtt"))
	for _, payload := range []string{"first", "second", large, "fine"} {
		client.Publish(message("steered/x", payload, false))
	}
	expectBody("fine")
	await("has dead letters", func(s integrationState) bool { return s.DeadLetters == 3 && s.Rejected == 3 && s.Delivered == 11 })
	page := letters("?limit=2")
	if rest := letters("?cursor=" + page.Next); len(page.Items) != 2 || page.Items[0].Payload != "first" || len(rest.Items) != 1 || rest.Next != "" {
		t.Fatalf("the first page is %v, and the next has %d", page, len(rest.Items))
	}
	first, second := page.Items[0].ID, page.Items[1].ID
	if listed := ctl(t, o.far, "dead-letters", "list", "steered"); !strings.Contains(listed, first) || !strings.Contains(listed, "422") {
		t.Errorf("the list lacks an ID or the reason:\n%s", listed)
	}

	refuse(http.StatusConflict, "first")
	o.near.Call("POST /integrations/steered/dead-letters/retry", fmt.Sprintf(`{"ids": [%q]}`, first), nil)
	eventually(t, "it is rejected anew", func() bool { return strings.Contains(letters("?limit=1").Items[0].Reason, "409") })
	ctl(t, o.far, "dead-letters", "delete", "steered", "--ids", second)
	expectAnswer(t, o.near, token, "POST /integrations/steered/dead-letters/retry", fmt.Sprintf(`{"ids": [%q]}`, second), http.StatusNotFound, second)
	expectAnswer(t, o.near, token, "POST /integrations/steered/dead-letters/delete", `{}`, http.StatusUnprocessableEntity, "either")
	refuse(0)
	ctl(t, o.near, "dead-letters", "retry", "steered", "--all")
	expectBody("first")
	expectBody(large)
	await("has no dead letters", func(s integrationState) bool { return s.DeadLetters == 0 })

	expectAnswer(t, o.near, token, "DELETE /integrations/steered", "", http.StatusConflict, "in use")
	expectAnswer(t, o.near, token, "GET /integrations/steered/dead-letters?cursor=!", "", http.StatusUnprocessableEntity, "query.cursor")
	o.reconfigure(t, func(text string) string { return strings.Replace(text, sink, "", 1) })
	client.Publish(message("steered/x", "kept", false))
	await("keeps its stream", func(s integrationState) bool { return s.State == "removed" && s.Lag == 1 })
	ctl(t, o.near, "integrations", "discard", "steered")
	eventually(t, "it is gone", func() bool {
		status, _ := o.near.CallAs(token, "GET /integrations/steered", "")
		return status == http.StatusNotFound
	})
	expectFailure(t, o.near.Ctl("integrations", "get", "steered"), `404: integration "steered": not found`)
}

// reconfigure edits each node's file, and waits until that is in force.
func (o operated) reconfigure(t *testing.T, edit func(string) string) {
	nodes := []*weir.Broker{o.near, o.far}
	if o.near.Dir == o.far.Dir {
		nodes = nodes[:1]
	}
	for _, node := range nodes {
		const reloaded = "the configuration is reloaded"
		file, before := filepath.Join(node.Dir, "weir.yaml"), countLogged(reloaded, node)
		text, err := os.ReadFile(file)
		check(t, err)
		replaceFile(t, file, edit(string(text)))
		awaitLogged(t, node, reloaded, before+1)
	}
}
