package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/probe"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// Started by a broker as its plugin, this test program is the probe.
func init() { probe.ServeIfPlugin() }

// nativeInstall replaces the plugin in dir as a package manager would.
func nativeInstall(t *testing.T, dir, script string) {
	t.Helper()
	self, err := os.Executable()
	check(t, err)
	// A fork by another test would inherit the open file, and make it busy.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	check(t, os.WriteFile(filepath.Join(dir, "next"), fmt.Appendf(nil, "#!/bin/sh\nPROBE='%s'\n%s\n", self, script), 0o700))
	check(t, os.Rename(filepath.Join(dir, "next"), filepath.Join(dir, "plugin")))
}

func nativeBroker(t *testing.T, timeout string) *weir.Broker {
	b := weir.Prepare(t, weir.Options{Config: weir.Listeners + `
auth: {chain: [mine]}
extensions: {mine: {command: [./plugin], timeout: ` + timeout + `}}
`})
	nativeInstall(t, b.Dir, `exec "$PROBE"`)
	return b
}

// nativeKnock sends a CONNECT whose user name may make the probe misbehave.
func nativeKnock(t *testing.T, b *weir.Broker, username string) *wire.Client {
	client := wire.Dial(t, b.Addr("mqtt"), codec.V5)
	client.Send(&codec.Connect{Version: codec.V5, CleanStart: true, HasUsername: true, Username: username, HasPassword: true, Password: []byte("secret")})
	return client
}

func nativeExpect(t *testing.T, client *wire.Client, want codec.Reason) {
	t.Helper()
	if got := wire.Expect[*codec.Connack](client).Reason; got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func nativeAwaitService(t *testing.T, b *weir.Broker) (client *wire.Client) {
	t.Helper()
	eventually(t, "the plugin lets a client in", func() bool {
		if client != nil {
			client.Close()
		}
		client = nativeKnock(t, b, "alice")
		return wire.Expect[*codec.Connack](client).Reason == codec.Success
	})
	return client
}

var nativeStarted = regexp.MustCompile(`msg="probe started".* pid=(\d+)`)

// nativePID returns that of the probe that started last.
func nativePID(t *testing.T, b *weir.Broker) int {
	b.AwaitLog("probe started")
	starts := nativeStarted.FindAllStringSubmatch(b.Process.Stderr.String(), -1)
	pid, err := strconv.Atoi(starts[len(starts)-1][1])
	check(t, err)
	return pid
}

func nativeAwaitGone(t *testing.T, pid int) {
	t.Helper()
	eventually(t, "the plugin is gone", func() bool {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
		return err != nil || strings.Contains(string(status), "(zombie)")
	})
}

func TestNativePluginDiesAndIsReplaced(t *testing.T) {
	t.Parallel()
	b := nativeBroker(t, "1m")
	b.Restart()
	bystander := nativeAwaitService(t, b)
	bystander.Subscribe("news", 1)
	undisturbed := func() {
		t.Helper()
		bystander.Send(&codec.Publish{Topic: []byte("news"), Payload: []byte("on")})
		expectMessage(t, bystander, message("news", "on", false))
	}

	waiting := nativeKnock(t, b, "wait")
	b.AwaitLog("probe waits")
	nativeExpect(t, nativeKnock(t, b, "exit"), codec.ServerUnavailable)
	nativeExpect(t, waiting, codec.ServerUnavailable)
	undisturbed()
	b.AwaitLog(`msg="the probe's last words" extension=mine`)
	b.AwaitLog("the plugin is up again")
	nativeAwaitService(t, b)
	if _, metrics := b.Get("/metrics"); !regexp.MustCompile(`(?m)^weir_extension_failures_total\{.*"mine".*\} [2-9]`).MatchString(metrics) {
		t.Error("the failures are not counted")
	}

	first := nativePID(t, b)
	nativeInstall(t, b.Dir, "exit 7")
	b.AwaitLog("did not start as a Weir plugin")
	nativeExpect(t, nativeKnock(t, b, "alice"), codec.Success)

	nativeInstall(t, b.Dir, `PROBE_VERSION=2.0 exec "$PROBE"`)
	eventually(t, "the old one is closed", func() bool {
		client := nativeKnock(t, b, "alice")
		defer client.Close()
		nativeExpect(t, client, codec.Success)
		return strings.Contains(b.Process.Stderr.String(), "probe closed")
	})
	b.AwaitLog("version=2.0")
	nativeAwaitGone(t, first)
	undisturbed()

	// A service manager signals both.
	second := nativePID(t, b)
	check(t, syscall.Kill(second, syscall.SIGTERM))
	b.Stop()
	if count := strings.Count(b.Process.Stderr.String(), "probe closed"); count != 2 {
		t.Errorf("Close was called %d times", count)
	}
	nativeAwaitGone(t, second)
}

func TestNativePluginHangsAndEndsWithAKilledBroker(t *testing.T) {
	t.Parallel()
	temporary, err := os.MkdirTemp("/tmp", "weir")
	check(t, err)
	defer os.RemoveAll(temporary)
	b := nativeBroker(t, "500ms")
	b.Options.Env = []string{"TMPDIR=" + temporary}
	b.Restart()

	frozen := nativePID(t, b)
	check(t, syscall.Kill(frozen, syscall.SIGSTOP))
	nativeExpect(t, nativeKnock(t, b, "hang"), codec.ServerUnavailable)
	b.AwaitLog("it answered nothing for 10s")
	nativeAwaitGone(t, frozen)
	b.AwaitLog("the plugin is up again")
	nativeAwaitService(t, b)

	// Frozen, it cannot notice by itself that the broker has gone.
	frozen = nativePID(t, b)
	check(t, syscall.Kill(frozen, syscall.SIGSTOP))
	b.Kill()
	nativeAwaitGone(t, frozen)
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}
}

func TestBundledPluginStartsAfterTheProgramIsRemoved(t *testing.T) {
	t.Parallel()
	b := weir.Prepare(t, weir.Options{Config: weir.Listeners + `
auth: {anonymous: true}
extensions: {tokens: {use: jwt, files: [watched], config: {secret: 0123456789abcdef0123456789abcdef}}}
`})
	watched, command := filepath.Join(b.Dir, "watched"), b.Command()
	check(t, os.WriteFile(watched, nil, 0o600))
	command.Path = filepath.Join(b.Dir, "weir")
	check(t, exec.Command("cp", weir.Binary(t), command.Path).Run())
	broker := weir.Spawn(t, command)
	broker.Await(broker.Stderr, `msg="this authenticator is in no auth.chain, so it is never asked" extension=tokens`)

	check(t, os.Remove(command.Path))
	check(t, os.WriteFile(watched, []byte("changed"), 0o600))
	broker.Await(broker.Stderr, "the extension is reloaded")
}

func TestNativePluginIsTestedAndInspected(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	nativeInstall(t, dir, `PROBE_VERSION=$1 exec "$PROBE"`)
	check(t, os.WriteFile(filepath.Join(dir, "t.yaml"), []byte(`tests:
- {name: right, authenticate: {password: secret}, expect: {decision: ALLOW}}
- {name: wrong, authenticate: {password: other}, expect: {decision: ALLOW}}
`), 0o600))
	// A module of a later ABI, with nothing but an export section.
	check(t, os.WriteFile(filepath.Join(dir, "later.wasm"), []byte("\x00asm\x01\x00\x00\x00\x07\x17\x02\x01a\x00\x00\x0fweir_abi_2_json\x00\x00"), 0o600))
	for _, c := range []struct {
		args, want string
		status     int
	}{
		{"test plugin t.yaml --run right", `^ok    right\n1 of 1 tests passed\n$`, 0},
		{"test ./plugin t.yaml", `FAIL  wrong\n +t.yaml:3: expect.decision: got DENY, want ALLOW\n(?s:.*)1 of 2 tests failed`, 1},
		{"test ./plugin t.yaml --run absent", `no test has "absent"`, 1},
		{`inspect ./plugin --config {"hooks":["COMMAND"]} -- 3.1`, `protocol +1\n(?s:.*)version +3.1\nhooks +COMMAND\n(?s:.*)fetch \(read-only\): Post`, 0},
		{"inspect later.wasm", `abi +2, json\n`, 1},
	} {
		command := exec.Command(weir.Binary(t), append([]string{"plugin"}, strings.Fields(c.args)...)...)
		command.Dir, command.Env = dir, weir.Environ()
		output, _ := command.CombinedOutput()
		if status := command.ProcessState.ExitCode(); status != c.status || !regexp.MustCompile(c.want).Match(output) {
			t.Errorf("%s: status %d, and\n%s", c.args, status, output)
		}
	}
}
