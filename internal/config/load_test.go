package config

import (
	"bytes"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/core"
	"github.com/weirmq/weir/sdk"
)

type guard struct {
	sdk.Extension
	sdk.Authenticator
}

var bundled = Bundled{
	Extensions:   Catalog{"guard": newGuard, "opa": newGuard},
	Integrations: Catalog{"hook": newGuard},
}

func newGuard() sdk.Extension { return &guard{} }

// load reads text as weir.yaml in the working folder, which is a new one.
func load(t *testing.T, text string, env ...string) (*Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	return loadAs(t, "weir.yaml", text, Sources{Environ: env})
}

func loadAs(t *testing.T, file, text string, from Sources) (*Config, error) {
	t.Helper()
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	from.File, from.Bundled = file, bundled
	return Load(from)
}

func must(t *testing.T) func(*Config, error) *Config {
	return func(c *Config, err error) *Config {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func printed(t *testing.T, c *Config) string {
	t.Helper()
	var text bytes.Buffer
	if err := c.Print(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestDefaultsListenOnLoopbackOnly(t *testing.T) {
	c := must(t)(Load(Sources{}))
	data, _ := filepath.Abs("weir-data")
	equal(t, c.Options(), core.Options{DataDir: data, Extensions: map[string]core.Extension{}, Listeners: []core.Listener{
		{Name: "mqtt", Type: "tcp", Address: "127.0.0.1:1883"},
		{Name: "websocket", Type: "ws", Address: "127.0.0.1:8084"},
	}})
	equal(t, c.Admin.Address, "127.0.0.1:8083")
}

func TestFileBecomesOptions(t *testing.T) {
	o := must(t)(load(t, `
listeners:
  eu.fleet: &edge
    type: ws
    address: ":80"
    path: /ws
    allowed_origins: ["https://*.example.com"]
    proxy_protocol: yes
    trusted_proxies: [10.1.2.3/8, "::1"]
  local: {<<: *edge, address: "127.0.0.1:81", auth: {}}
auth: {chain: [gate], anonymous: true}
extensions:
  gate: {use: guard, runtime: builtin, timeout: 2s, config: {a.b: [1, true, null, "1"], pin: 0123, day: 2024-01-02}}
clients: {applications: [backend-*]}
shared: {strategy: by_publisher}
limits: {packet_size: 1MB, mailbox_age: 2d, inflight: 10}
`)).Options()

	edge := core.Listener{
		Name: "eu.fleet", Type: "ws", Address: ":80", Path: "/ws", AllowedOrigins: []string{"https://*.example.com"},
		ProxyProtocol: true, TrustedProxies: []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("::1/128")},
	}
	local := edge
	local.Name, local.Address, local.Auth = "local", "127.0.0.1:81", &core.Auth{}
	equal(t, o.Listeners, []core.Listener{edge, local})
	equal(t, o.Auth, core.Auth{Chain: []string{"gate"}, Anonymous: true})
	equal(t, string(o.Extensions["gate"].Config), `{"a.b":[1,true,null,"1"],"day":"2024-01-02","pin":"0123"}`)
	equal(t, o.Extensions["gate"].Timeout, 2*time.Second)
	equal(t, o.Applications, []string{"backend-*"})
	equal(t, o.SharedStrategy, "by_publisher")
	equal(t, o.Limits, core.Limits{PacketSize: 1_000_000, MailboxAge: 48 * time.Hour, Inflight: 10})
}

func TestLaterLayersWin(t *testing.T) {
	c := must(t)(loadAs(t, filepath.Join(t.TempDir(), "weir.yaml"), `
log: {level: error, format: json}
limits: {inflight: 1, subscriptions: 1}
listeners: {Eu.fleet-1: {type: ws, address: "127.0.0.1:1"}}`, Sources{
		Environ: []string{
			"WEIR_LOG__LEVEL=warn", "WEIR_LIMITS__INFLIGHT=2", "WEIR_LOG__FORMAT=", "WEIR_CLIENTS__APPLICATIONS=a-*, b",
			"WEIR_LISTENERS__EU_FLEET_1__ADDRESS=127.0.0.1:2", `WEIR_LISTENERS__MORE={type: tcp, address: "127.0.0.1:3"}`,
		},
		Flags: []Flag{{"--log-level", "log.level", "DEBUG"}},
	}))
	equal(t, c.Log, Log{Level: "debug", Format: "json"})
	equal(t, c.Limits, Limits{Inflight: 2, Subscriptions: 1})
	equal(t, c.Clients.Applications, []string{"a-*", "b"})
	equal(t, c.Listeners, map[string]Listener{"Eu.fleet-1": {Type: "ws", Address: "127.0.0.1:2"}, "more": {Type: "tcp", Address: "127.0.0.1:3"}})
}

func TestVariablesAdjustOrReplaceTheDefaultListeners(t *testing.T) {
	adjusted := must(t)(Load(Sources{Environ: []string{"WEIR_LISTENERS__MQTT__ADDRESS=:1883", "WEIR_AUTH__ANONYMOUS=true"}}))
	equal(t, adjusted.Listeners, map[string]Listener{"mqtt": {Type: "tcp", Address: ":1883"}, "websocket": {Type: "ws", Address: "127.0.0.1:8084"}})
	replaced := must(t)(Load(Sources{Environ: []string{`WEIR_LISTENERS={"only": {"type": "tcp", "address": "127.0.0.1:1"}}`}}))
	equal(t, replaced.Listeners, map[string]Listener{"only": {Type: "tcp", Address: "127.0.0.1:1"}})
}

func TestAVariableIsNotBlamedForItsNeighbours(t *testing.T) {
	c := must(t)(load(t, "{}", "WEIR_LISTENERS__MQTT__ADDRESS=127.0.0.1:1884"))
	equal(t, c.origins.of("listeners.mqtt.address").source, "WEIR_LISTENERS__MQTT__ADDRESS")
	equal(t, c.origins.of("listeners.websocket.address").source, c.File)
}

func TestRelativePaths(t *testing.T) {
	folder := t.TempDir()
	file := filepath.Join(folder, "weir.yaml")
	here, _ := filepath.Abs("here")
	equal(t, must(t)(loadAs(t, file, "{}", Sources{})).DataDir, Path(filepath.Join(folder, "weir-data")))
	equal(t, must(t)(loadAs(t, file, "data_dir: a/b", Sources{})).DataDir, Path(filepath.Join(folder, "a", "b")))
	equal(t, must(t)(Load(Sources{Environ: []string{FileVariable + "=" + file}})).DataDir, Path(filepath.Join(folder, "a", "b")))
	equal(t, must(t)(Load(Sources{File: file, Environ: []string{"WEIR_DATA_DIR=here"}})).DataDir, Path(here))
}

func TestExpansionCannotInjectSyntax(t *testing.T) {
	c := must(t)(load(t, `
limits:
  inflight: ${N}
clients:
  applications:
    - ${WEIR_ID} # ${IN_A_COMMENT}
    - "$${N} $SYS ${UNSET:-fallback}"
`, "N=7", "WEIR_ID=a\nauth: {anonymous: true} ${N}"))
	equal(t, c.Limits.Inflight, 7)
	equal(t, c.Clients.Applications, []string{"a\nauth: {anonymous: true} ${N}", "${N} $SYS fallback"})
	equal(t, c.Auth, Auth{})
}

func TestKubernetesServiceVariablesArePassedOver(t *testing.T) {
	c := must(t)(Load(Sources{Environ: []string{
		"WEIR_SERVICE_HOST=10.0.0.1", "WEIR_SERVICE_PORT=1883", "WEIR_SERVICE_PORT_MQTT_TLS=8883", "WEIR_PORT=tcp://10.0.0.1:1883",
		"WEIR_PORT_1883_TCP=tcp://10.0.0.1:1883", "WEIR_PORT_1883_TCP_PROTO=tcp", "WEIR_PORT_1883_TCP_PORT=1883",
		"WEIR_PORT_1883_TCP_ADDR=10.0.0.1", "WEIR_ADMIN_SERVICE_HOST=10.0.0.2", "WEIR_ADMIN_PORT=tcp://10.0.0.2:8083",
	}}))
	equal(t, c.Warnings, nil)
	if c := must(t)(Load(Sources{Environ: []string{"WEIR_PORT=1884"}})); len(c.Warnings) != 1 {
		t.Errorf("a port that someone meant to set got the warnings %q", c.Warnings)
	}
}

func TestPrintHidesSecrets(t *testing.T) {
	c := must(t)(load(t, `extensions: {gate: {use: guard, config: {a: hunter1, b: {c: ["${S}"]}}}}`, "S=hunter2", "WEIR_EXTENSIONS__GATE__CONFIG__D__E=hunter3"))
	if text := printed(t, c); strings.Contains(text, "hunter") || !strings.Contains(text, "a: (hidden)") {
		t.Error(text)
	}
	equal(t, string(c.Options().Extensions["gate"].Config), `{"a":"hunter1","b":{"c":["hunter2"]},"d":{"e":"hunter3"}}`)
}

func TestPrintedExampleReadsBackTheSame(t *testing.T) {
	first := printed(t, must(t)(Load(Sources{File: "../../examples/config/weir.yaml"})))
	equal(t, printed(t, must(t)(load(t, first))), first)
}

func TestEveryLimitHasAKey(t *testing.T) {
	for field := range reflect.TypeFor[core.Limits]().Fields() {
		if _, ok := reflect.TypeFor[Limits]().FieldByName(field.Name); !ok {
			t.Errorf("core.Limits.%s cannot be configured", field.Name)
		}
	}
}
