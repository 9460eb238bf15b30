package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/testrig/weir"
)

// ctl runs `weir ctl`, requires success and returns what it printed.
func ctl(t *testing.T, b *weir.Broker, args ...string) string {
	t.Helper()
	p := weir.Spawn(t, b.Ctl(args...))
	if code := p.Wait(); code != 0 {
		t.Fatalf("weir ctl %q exited with %d", args, code)
	}
	return p.Stdout.String()
}

func expectAnswer(t *testing.T, b *weir.Broker, token, route, body string, status int, part string) {
	t.Helper()
	if got, answer := b.CallAs(token, route, body); got != status || !strings.Contains(answer, part) {
		t.Errorf("%s %s: got %d %s, want %d and %s", route, body, got, answer, status, part)
	}
}

// awaitAnswer is for what a node learns a moment after its client.
func awaitAnswer(t *testing.T, b *weir.Broker, route, part string) {
	t.Helper()
	eventually(t, route+" answers with "+part, func() bool {
		status, answer := b.CallAs(b.Token(), route, "")
		return status == http.StatusOK && strings.Contains(answer, part)
	})
}

func newToken(b *weir.Broker, name, role string) string {
	var made struct{ Token string }
	b.Call("POST /tokens", fmt.Sprintf(`{"name": %q, "role": %q}`, name, role), &made)
	return made.Token
}

// postsThatRead are the only operations besides GET that a read-only token may try.
// Each is listed here by hand, so that no route is opened by a slip.
var postsThatRead = map[string]bool{"policies.explain": true, "console.login": true, "console.logout": true, "console.link": true}

func TestAPIGuardsEveryRoute(t *testing.T) {
	b := weir.Start(t, weir.Options{})
	reader := newToken(b, "reader", "read-only")
	var document struct {
		Paths map[string]map[string]struct{ OperationID string }
	}
	b.Call("GET /openapi.json", "", &document)
	if len(document.Paths) < 5 {
		t.Fatalf("the document has only %v", document.Paths)
	}
	for path, methods := range document.Paths {
		for method, operation := range methods {
			route := strings.ToUpper(method) + " " + regexp.MustCompile(`^/api/v1|[{}]`).ReplaceAllString(path, "")
			expectAnswer(t, b, "", route, "{}", http.StatusUnauthorized, "Bearer")
			if method != "get" && !postsThatRead[operation.OperationID] {
				expectAnswer(t, b, reader, route, "{}", http.StatusForbidden, "read-only")
			}
		}
	}
	expectAnswer(t, b, "", "GET /openapi.json", "", http.StatusUnauthorized, "Bearer")
	expectAnswer(t, b, "", "GET /absent", "", http.StatusUnauthorized, "Bearer")
	expectAnswer(t, b, reader, "GET /absent", "", http.StatusNotFound, `"status":404`)
	expectAnswer(t, b, reader, "PUT /whoami", "", http.StatusMethodNotAllowed, `"status":405`)
	expectAnswer(t, b, reader, "GET /whoami", "", http.StatusOK, `"role":"read-only"`)
}

func TestTokensAndTheirAuditOutlastAKill(t *testing.T) {
	b := weir.Start(t, weir.Options{})
	file := filepath.Join(b.DataDir, "admin-token")
	if info, err := os.Stat(file); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the token's file: %v, %v", info.Mode(), err)
	}
	root := b.Token()
	if output := b.Process.Stdout.String(); !strings.Contains(output, file) || strings.Contains(output, root) {
		t.Error("the start must say where the token is, and not what")
	}
	var made struct{ Token string }
	check(t, json.Unmarshal([]byte(ctl(t, b, "tokens", "create", "ops", "--role", "admin", "--json")), &made))
	expectAnswer(t, b, made.Token, "POST /tokens", `{"name": "viewer"}`, http.StatusOK, `"role":"read-only"`)
	expectAnswer(t, b, root, "POST /tokens", `{"name": "ops"}`, http.StatusConflict, "body.name")
	expectAnswer(t, b, root, "POST /tokens", `{"name": "a", "role": "boss"}`, http.StatusUnprocessableEntity, "body.role")
	expectAnswer(t, b, root, "GET /tokens?limt=1", "", http.StatusUnprocessableEntity, "query.limt")
	expectAnswer(t, b, root, "GET /audit?cursor=!", "", http.StatusUnprocessableEntity, "query.cursor")

	b.Restart()
	if table := ctl(t, b, "tokens", "list", "--limit", "1", "--all"); !regexp.MustCompile(`^NAME +ROLE +CREATED\nops +admin .*\nviewer +read-only .*\n$`).MatchString(table) {
		t.Error(table)
	}
	expectAnswer(t, b, root, "GET /audit?by=ops", "", http.StatusOK, `"operation":"tokens.create","path":"/api/v1/tokens","detail":"viewer, read-only","status":200}]`)
	expectAnswer(t, b, made.Token, "DELETE /tokens/ops", "", http.StatusNoContent, "")
	expectAnswer(t, b, made.Token, "GET /whoami", "", http.StatusUnauthorized, "wrong")
	expectFailure(t, b.Ctl("tokens", "delete", "../a/b"), "404", `"../a/b"`)
	if log := b.Process.Stderr.String(); strings.Contains(log, root) || strings.Contains(log, made.Token) {
		t.Error("a token is in the log")
	}
}
