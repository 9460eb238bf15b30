//go:build unix

package process

import (
	"bytes"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/testrig/probe"
	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

func TestAPluginGetsLittleOfTheEnvironmentAndLeavesNoSocket(t *testing.T) {
	temporary, err := os.MkdirTemp("/tmp", "weir")
	check(t, err)
	defer os.RemoveAll(temporary)
	p := self(t)
	p.Dir, p.Env = t.TempDir(), append(p.Env, "MINE=1", "TZ=Asia/Tokyo")
	for name, value := range map[string]string{"TMPDIR": temporary, "JWT_SECRET": "hush", "TZ": "UTC", "no_proxy": "a.test"} {
		t.Setenv(name, value)
	}
	s := start(t, p, &sdk.InitRequest{}).surroundings()
	contains(t, s.Env, "MINE=1", "TZ=Asia/Tokyo", "no_proxy=a.test", "PATH=", "PLUGIN_UNIX_SOCKET_DIR="+temporary)
	if all := strings.Join(s.Env, " "); strings.Contains(all, "hush") || strings.Contains(all, "TZ=UTC") {
		t.Errorf("it got %s", all)
	}
	contains(t, s.Dir, filepath.Base(filepath.Dir(p.Dir)))
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("left behind: %v, %v", left, err)
	}

	t.Setenv("TMPDIR", filepath.Join(temporary, "absent"))
	start(t, p, &sdk.InitRequest{})
	contains(t, socketRoot([]string{os.TempDir(), "/dev/null", temporary, "/tmp"}), temporary)
	contains(t, newOSProcess(&exec.Cmd{}, slog.Default()).explain(os.ErrPermission), "set TMPDIR")
	t.Setenv("TMPDIR", filepath.Join(temporary, strings.Repeat("long", 30)))
	start(t, p, &sdk.InitRequest{})
}

func TestWhatIsNoPluginIsRefusedWithTheFix(t *testing.T) {
	t.Parallel()
	file := func(content string, mode os.FileMode) Program {
		p := script(t, "")
		put(t, p, content, mode)
		return p
	}
	for want, p := range map[string]Program{
		"the command is empty": {},
		"write ./weir-absent":  {Command: []string{"weir-absent"}},
		"build it, or correct": {Command: []string{"./absent"}},
		"chmod +x":             file("", 0o600),
		"with wasm instead":    file("\x00asm\x01\x00\x00\x00", 0o700),
		"its interpreter":      file("#!/absent/python\n", 0o700),
		`exit status 4 after it wrote "no licence"; a plugin's main function must call serve.Main`: script(t, "echo usage; echo no licence >&2; exit 4"),
		"version 2 of the plugin protocol": script(t, "echo \"1|2|unix|$PLUGIN_UNIX_SOCKET_DIR/s|grpc\"; exec cat"),
		"cannot be reached":                script(t, "echo \"1|1|unix|$PLUGIN_UNIX_SOCKET_DIR/s|grpc\"; exec cat"),
		"Weir, which starts it by itself":  script(t, `WEIR_PLUGIN=other exec "$PROBE"`),
	} {
		_, err := New(p).Start(t.Context(), &sdktest.Host{}, &sdk.InitRequest{})
		contains(t, err, want)
	}
	_, err := newSupervisor(Program{Command: []string{"cat"}}, 5*time.Millisecond).Start(t.Context(), &sdktest.Host{}, &sdk.InitRequest{})
	contains(t, err, "did not greet the broker within 100ms")
}

func TestTheChecksumBindsEveryStart(t *testing.T) {
	t.Parallel()
	p := script(t, `exec "$PROBE"`)
	p.SHA256 = strings.ToUpper(probe.Digest([]byte("#!/bin/sh\n" + `exec "$PROBE"`)))
	r := start(t, p, &sdk.InitRequest{})
	rewrite(t, p, `touch ran; exec "$PROBE"`)
	contains(t, r.ask(t.Context(), "exit"), "exit status 3")
	r.awaitLog("has the SHA-256")
	_, err := New(p).Start(t.Context(), &sdktest.Host{}, &sdk.InitRequest{})
	contains(t, err, "not "+p.SHA256)
	if _, err := os.Stat(filepath.Join(p.Dir, "ran")); err == nil {
		t.Error("the changed program ran")
	}
}

func TestInitTakesAllTheFilesThatTheBrokerAllows(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("it moves 128 MiB")
	}
	file := bytes.Repeat([]byte("0123456789abcdef"), 128<<20/16)
	r := start(t, self(t), &sdk.InitRequest{Files: map[string][]byte{"large": file}})
	contains(t, r.recorder.Log(), probe.Digest(file))
}
