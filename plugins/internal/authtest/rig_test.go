package authtest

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
	"sync"
	"testing"
	"time"

	"github.com/weirmq/weir/plugins/host"
	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

// moduleDir holds the modules, and the cache that has each compiled only once.
var moduleDir string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "weir-modules")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	moduleDir = dir
	m.Run()
}

var buildModules = sync.OnceValue(func() error {
	command := exec.Command("make", "-C", "../../..", "plugins-wasm", "PLUGINS="+moduleDir)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	return nil
})

type constructor func() sdk.Extension

// inBoth runs a test on an extension's Go value and on its module.
func inBoth(t *testing.T, name string, native constructor, test func(*testing.T, constructor)) {
	t.Run("builtin", func(t *testing.T) { test(t, native) })
	t.Run("wasm", func(t *testing.T) {
		info, _ := debug.ReadBuildInfo()
		if testing.Short() || slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
			t.Skip("compiling a module is too slow for -short and -race; `make test` runs this without them")
		}
		check(t, buildModules())
		test(t, host.Wasm{File: filepath.Join(moduleDir, name+".wasm"), CacheDir: filepath.Join(moduleDir, "cache"), CPUTime: time.Minute}.New)
	})
}

// subject is a running authenticator.
type subject struct {
	sdk.Extension
	host     *sdktest.Host
	declared *sdk.InitResponse
	t        *testing.T
}

type files = map[string]string

// start makes a host unless it is given one.
func start(t *testing.T, construct constructor, h *sdktest.Host, config string, given files) subject {
	t.Helper()
	if h == nil {
		h = &sdktest.Host{}
	}
	s := subject{Extension: construct(), host: h, t: t}
	var err error
	s.declared, err = h.Init(t.Context(), s.Extension, config, given)
	check(t, err)
	if closer, ok := s.Extension.(sdk.Closer); ok {
		t.Cleanup(func() { check(t, closer.Close(context.Background())) })
	}
	return s
}

// hidden marks what no error, reason or log line may repeat.
const hidden = "s3cret"

// expectMistakes requires each configuration to be refused in those words.
func expectMistakes(t *testing.T, construct constructor, given files, mistakes map[string]string) {
	t.Helper()
	for config, want := range mistakes {
		_, err := new(sdktest.Host).Init(t.Context(), construct(), config, given)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), hidden) {
			t.Errorf("%s gives %v, want %q", config, err, want)
		}
	}
}

func login(id, username, password string) *sdk.AuthenticateRequest {
	return &sdk.AuthenticateRequest{Client: &sdk.Client{Id: id, Username: username}, Password: []byte(password)}
}

const (
	allow       = sdk.Decision_ALLOW
	deny        = sdk.Decision_DENY
	next        = sdk.Decision_NEXT
	unavailable = sdk.Decision_UNAVAILABLE
	challenge   = sdk.Decision_CHALLENGE
)

// expect requires a decision, with a reason that has the words and no secret.
func (s subject) expect(r *sdk.AuthenticateRequest, decision sdk.Decision, words string) *sdk.AuthenticateResponse {
	s.t.Helper()
	got, err := s.Extension.(sdk.Authenticator).Authenticate(s.t.Context(), r)
	check(s.t, err)
	if got.Decision != decision || !strings.Contains(got.Reason, words) {
		s.t.Errorf("client %q of user %q gets %v %q, want %v %q", r.Client.Id, r.Client.Username, got.Decision, got.Reason, decision, words)
	}
	for _, secret := range []string{string(r.Password), string(r.AuthData), hidden} {
		if len(secret) >= len(hidden) && strings.Contains(got.Reason+s.host.Log(), secret) {
			s.t.Errorf("a secret is in the reason %q or in the log:\n%s", got.Reason, s.host.Log())
		}
	}
	return got
}

// expectGrant requires the client to be allowed just this, claims aside.
func (s subject) expectGrant(r *sdk.AuthenticateRequest, want *sdk.Grant) {
	s.t.Helper()
	got := s.expect(r, allow, "").Grant.CloneVT()
	if got != nil {
		got.Claims = ""
	}
	if asJSON(got) != asJSON(want) {
		s.t.Errorf("client %q is granted\n%s, want\n%s", r.Client.Id, asJSON(got), asJSON(want))
	}
}

func (s subject) command(name, input string) *sdk.CommandResponse {
	s.t.Helper()
	response, err := s.Extension.(sdk.Commander).Command(s.t.Context(), &sdk.CommandRequest{Name: name, Input: input})
	check(s.t, err)
	if all := response.Output + response.Problem; strings.Contains(all, hidden) || strings.Contains(response.Output, "$") {
		s.t.Errorf("%s shows a password or a hash: %s", name, all)
	}
	return response
}

// do requires a command to succeed, and returns its output.
func (s subject) do(name, input string) string {
	s.t.Helper()
	response := s.command(name, input)
	if response.Problem != "" {
		s.t.Fatalf("%s %s: %s", name, input, response.Problem)
	}
	return response.Output
}

func (s subject) expectProblem(name, input string, words ...string) {
	s.t.Helper()
	problem := s.command(name, input).Problem
	for _, want := range words {
		if !strings.Contains(problem, want) {
			s.t.Errorf("%s %.200s has the problem %q, want %q", name, input, problem, want)
		}
	}
}

func (s subject) tick() (problem string) {
	s.t.Helper()
	response, err := s.Extension.(sdk.Ticker).Tick(s.t.Context(), &sdk.TickRequest{})
	check(s.t, err)
	return response.Problem
}

func allowing(filters ...string) *sdk.TopicRules { return &sdk.TopicRules{Allow: filters} }

func asJSON(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}

// savedForms returns text as editors on other systems save it.
func savedForms(text string) map[string]string {
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string]string{
		"clean": text, "CRLF": windows, "BOM": "\ufeff" + windows, "no final newline": strings.TrimSpace(text),
		"blank lines": "\n\n" + text + " \n\n", "indented": "  " + strings.ReplaceAll(text, "\n", " \n  "),
		"UTF-16": "\xff\xfe" + strings.Join(strings.Split(windows, ""), "\x00") + "\x00",
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
