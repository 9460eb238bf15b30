package weir

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Token returns the token that the broker made at its first start.
func (b *Broker) Token() string {
	b.t.Helper()
	token, err := os.ReadFile(filepath.Join(b.DataDir, "admin-token"))
	if err != nil {
		b.t.Fatal(err)
	}
	return strings.TrimSpace(string(token))
}

// CallAs makes a request such as "GET /tokens" to the REST API. body is JSON, and
// it and token may be empty.
func (b *Broker) CallAs(token, route, body string) (status int, answer string) {
	b.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequest(method, "http://"+b.Admin()+"/api/v1"+path, strings.NewReader(body))
	if err != nil {
		b.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return b.send(request)
}

func (b *Broker) send(request *http.Request) (status int, body string) {
	b.t.Helper()
	client := http.Client{Timeout: Patience}
	response, err := client.Do(request)
	if err != nil {
		b.t.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		b.t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

// Call is CallAs with every right. It requires success, and reads the answer into
// result unless that is nil.
func (b *Broker) Call(route, body string, result any) {
	b.t.Helper()
	status, answer := b.CallAs(b.Token(), route, body)
	if status >= http.StatusMultipleChoices {
		b.t.Fatalf("%s: %d %s", route, status, answer)
	}
	if result == nil {
		return
	}
	if err := json.Unmarshal([]byte(answer), result); err != nil {
		b.t.Fatalf("%s: %v in %s", route, err, answer)
	}
}

// Ctl returns `weir ctl` with args, in the folder where it finds the broker by itself.
func (b *Broker) Ctl(args ...string) *exec.Cmd {
	command := exec.Command(Binary(b.t), slices.Concat([]string{"ctl"}, args)...)
	command.Dir, command.Env = b.Dir, Environ()
	return command
}
