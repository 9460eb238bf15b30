//go:build unix

package e2e

import (
	"encoding/json"
	"net/http"
	"path"
	"strings"
	"testing"
)

// operateConsole is the API's part. The pages have tests of their own, in a browser.
func operateConsole(t *testing.T, o operated) {
	ask := func(status int, body string) (answer struct{ URL, Secret string }) {
		t.Helper()
		if status != http.StatusOK {
			t.Fatalf("%d %s", status, body)
		}
		check(t, json.Unmarshal([]byte(body), &answer))
		return answer
	}
	link := ask(o.near.CallAs(newToken(o.near, "browser", "read-only"), "POST /login/link", "")).URL
	if !strings.HasPrefix(link, "http://"+o.near.Admin()+"/#/login/") {
		t.Errorf("the link is %s", link)
	}
	code := path.Base(link)
	expectAnswer(t, o.far, code, "GET /whoami", "", http.StatusUnauthorized, "ended")
	secret := ask(o.far.CallAs(code, "POST /login", "")).Secret
	expectAnswer(t, o.near, code, "POST /login", "", http.StatusUnauthorized, "ended")
	expectAnswer(t, o.near, secret, "GET /whoami", "", http.StatusOK, `{"name":"browser","role":"read-only"}`)
	expectAnswer(t, o.near, secret, "GET /sessions/-/backlog?limit=1&client_id=x", "", http.StatusUnprocessableEntity, "query.client_id")
	expectAnswer(t, o.near, secret, "GET /sessions/-/backlog?limit=0&client_id=.", "", http.StatusUnprocessableEntity, `"errors":[{"message":"expected number >= 1","location":"query.limit"}]`)
	expectAnswer(t, o.near, secret, "DELETE /login", "", http.StatusNoContent, "")
	expectAnswer(t, o.far, secret, "GET /whoami", "", http.StatusUnauthorized, "ended")
	if logs := o.near.Process.Stderr.String() + o.far.Process.Stderr.String(); strings.Contains(logs, code) || strings.Contains(logs, secret) {
		t.Error("a secret is in the log")
	}
}
