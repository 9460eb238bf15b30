//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/testrig/weir"
)

// toolsCommand returns `weir` with args, in the broker's folder.
func toolsCommand(b *weir.Broker, args ...string) *exec.Cmd {
	command := b.Ctl()
	command.Args = append(command.Args[:1], args...)
	return command
}

func TestCommandsInTheBannerWork(t *testing.T) {
	b := weir.Start(t, weir.Options{Args: []string{"--log-level", "debug"}})
	suggested := func(name string) *weir.Process {
		line := regexp.MustCompile(`(?m)^  .* ` + name + ` .*$`).FindString(b.Process.Stdout.String())
		return weir.Spawn(t, exec.Command("sh", "-c", "exec"+line))
	}
	subscriber := suggested("sub")
	b.AwaitLog("client subscribed")
	finish(t, suggested("pub"))
	subscriber.Await(subscriber.Stdout, "hello/weir it works\n")
}

func operatePubAndSub(t *testing.T, o operated) {
	for version, way := range map[string][]string{
		"3.1":   {"--qos", "0", "--url", o.far.Addr("mqtt")},
		"3.1.1": {"--qos", "2", "--url", "ws://" + o.far.Addr("websocket")},
		"5":     {"--url", "mqtt://" + o.near.Addr("mqtt")},
	} {
		run := func(args ...string) *weir.Process {
			return weir.Spawn(t, toolsCommand(o.near, append(append(args, "--protocol", version), way...)...))
		}
		topic := "tried/" + version
		o.near.Call("POST /publish", `{"topic": "`+topic+`", "payload": "ready", "retain": true}`, nil)
		subscriber := run("sub", topic, "--count", "3")
		subscriber.Await(subscriber.Stdout, "ready")
		finish(t, run("pub", topic, "\x1b", "--count", "2", "--retain"))
		if got, want := finish(t, subscriber), topic+" ready\n"+strings.Repeat(topic+" \x1b\n", 2); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
		awaitAnswer(t, o.near, "GET /retained/message?topic="+topic, `"size":1,`) // QoS 0 has no answer
	}
	file := filepath.Join(t.TempDir(), "password")
	check(t, os.WriteFile(file, []byte("\ufeffright\r\n"), 0o600))
	o.near.Call("PUT /credentials/entry", `{"username": "trier", "password": "right", "grant": {"publish": [], "subscribe": []}}`, nil)
	defer o.near.Call("DELETE /credentials/entry?username=trier", "", nil)
	as := func(args ...string) *exec.Cmd {
		return toolsCommand(o.far, append(args, "--url", o.far.Addr("members"), "--username", "trier")...)
	}
	expectFailure(t, as("pub", "a", "b", "--password", "wrong"), "refused the connection")
	expectFailure(t, as("pub", "a", "b", "--password-file", file), "refused the message")
	expectFailure(t, as("sub", "a", "--password-file", file), `refused the filter "a"`)
}

func TestCompletionKnowsTheAPI(t *testing.T) {
	b := weir.Prepare(t, weir.Options{})
	for line, want := range map[string]string{
		"completion bash":                        "__complete",
		"bench --help":                           "--json  ",
		"__complete ctl ret":                     "retained\t",
		"__complete ctl retained list --fi":      "--filter\t",
		"__complete ctl tokens create a --role ": "read-only\n",
	} {
		if p := weir.Spawn(t, toolsCommand(b, strings.Split(line, " ")...)); p.Wait() != 0 || !strings.Contains(p.Stdout.String(), want) {
			t.Errorf("%s does not offer %q", line, want)
		}
	}
}

func operatePolicies(t *testing.T, o operated) {
	folder := t.TempDir()
	for name, text := range map[string]string{"own.rego": "package weir.authz\n\nallow if input.topic == input.client.id\n", "sites.json": "{}"} {
		check(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	toolsExpect(t, o.near, "GET /policies", "", 404, "set acl.policies in the configuration")
	acl := fmt.Sprintf("acl: {policies: %q, runtime: builtin}\n", folder)
	o.reconfigure(t, func(text string) string { return text + acl })
	defer o.reconfigure(t, func(text string) string { return strings.Replace(text, acl, "", 1) })

	if table := ctl(t, o.near, "policies", "list"); !regexp.MustCompile(`own.rego +policy\n.*sites.json +data\n`).MatchString(table) {
		t.Error(table)
	}
	const explain = "POST /policies/explain"
	reader := newToken(o.near, "asker", "read-only")
	expectAnswer(t, o.far, reader, explain, `{"action": "publish", "topic": "a/b", "client_id": "a/b"}`, 200, `"allowed":true`)
	expectAnswer(t, o.far, reader, explain, `{"action": "subscribe", "topic": "a", "client_id": "b"}`, 200, `"held":false,"stopped":{"line":3`)
	expectAnswer(t, o.far, reader, explain, `{"action": "publish", "topic": "#"}`, 422, `nobody can publish to it","location":"body.topic"`)
	expectAnswer(t, o.far, reader, explain, `{"action": "publish", "topic": "a", "cert": {"subject": "c"}}`, 422, "body.cert.subject")
	if said := ctl(t, o.near, "policies", "explain", "publish", "a", "--type", "application", "--cert", `{"issuers": [{"cn": "root"}]}`); !regexp.MustCompile(`issuers\[0\].cn +root\n`).MatchString(said) || !strings.Contains(said, "APPLICATION") {
		t.Error(said)
	}
}

func TestCredentialsGoToTheNamedExtensionAndNeverToAFile(t *testing.T) {
	b := weir.Prepare(t, weir.Options{Config: weir.Listeners + `extensions:
  filed: {use: basic, runtime: builtin, config: {file: passwords}}
  stored: {use: scram, runtime: builtin}
  other: {use: x509, runtime: builtin}
`})
	check(t, os.WriteFile(filepath.Join(b.Dir, "passwords"), []byte("# nobody\n"), 0o600))
	b.Restart()
	toolsExpect(t, b, "GET /credentials", "", 422, "name one of: filed, stored")
	toolsExpect(t, b, "GET /credentials?extension=other", "", 404, "basic or scram")
	toolsExpect(t, b, "PUT /credentials/entry?extension=filed", `{"username": "a", "password": "b"}`, 409, "weir passwd")
	toolsExpect(t, b, "PUT /credentials/entry?extension=stored", `{"username": "a", "password": "b"}`, 200, `"scheme":"scram"`)
}
