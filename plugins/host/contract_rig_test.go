package host_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/testrig/probe"
	"github.com/weirmq/weir/plugins/host"
	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

// Started by the process runtime, this test program is the probe.
func init() { probe.ServeIfPlugin() }

// patience is only ever used up by a test that fails.
const patience = time.Minute

// runtimeUnderTest is one way to run the probe.
type runtimeUnderTest struct {
	name string
	new  func() sdk.Extension
}

func newRuntime(t *testing.T, name string) runtimeUnderTest {
	switch name {
	case "process":
		self, err := os.Executable()
		check(t, err)
		return runtimeUnderTest{name, host.Process{Command: []string{self}, Env: []string{"GORACE=halt_on_error=1 atexit_sleep_ms=0"}}.New}
	case "wasm":
		return runtimeUnderTest{name, host.Wasm{File: buildProbe(t), CacheDir: t.TempDir(), CPUTime: patience, Instances: 4}.New}
	}
	return runtimeUnderTest{name, func() sdk.Extension { return &probe.Probe{} }}
}

func buildProbe(t *testing.T) (module string) {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("with -race, compiling a Go module takes a minute; `make test` runs this without it")
	}
	module = filepath.Join(t.TempDir(), "probe.wasm")
	build := exec.Command("go", "build", "-buildmode=c-shared", "-ldflags=-s -w", "-o", module, "../../internal/testrig/probe/program")
	build.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building the module: %v\n%s", err, output)
	}
	return module
}

// everyHook is what the broker takes an extension for.
type everyHook interface {
	sdk.Extension
	sdk.Authenticator
	sdk.Authorizer
	sdk.Interceptor
	sdk.Sink
	sdk.Source
	sdk.Ticker
	sdk.Commander
	sdk.Closer
}

// running is a probe whose Init has succeeded.
type running struct {
	everyHook
	host     *sdktest.Host
	declared *sdk.InitResponse
}

func (r runtimeUnderTest) start(t *testing.T, h *sdktest.Host, config string, files map[string]string) running {
	t.Helper()
	extension := r.new().(everyHook)
	// The context of Init ends with it, and must not take the extension along.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	declared, err := h.Init(ctx, extension, config, files)
	check(t, err)
	return running{extension, h, declared}
}

// command returns the output of one of the probe's commands, or else its problem.
func (r running) command(ctx context.Context, name, input string) string {
	encoded, _ := json.Marshal(input)
	response, err := r.Command(ctx, &sdk.CommandRequest{Name: name, Input: string(encoded)})
	if err != nil {
		return fmt.Sprint("error: ", err)
	}
	return response.Output + response.Problem
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, got any, want string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), want) {
		t.Errorf("got %.2000v, want %q in it", got, want)
	}
}

// same compares messages, or lists of them, by their JSON, which tells absent from empty.
func same[M any](t *testing.T, got, want M) {
	t.Helper()
	a, _ := json.Marshal(got)
	b, _ := json.Marshal(want)
	if string(a) != string(b) {
		t.Errorf("got %.1000s, want %.1000s", a, b)
	}
}
