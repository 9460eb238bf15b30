package core_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/weirmq/weir/core"
	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/wire"
	"github.com/weirmq/weir/sdk"
)

func options(dir string) core.Options {
	return core.Options{
		DataDir: dir, Logger: slog.New(slog.DiscardHandler),
		Listeners: []core.Listener{{Name: "plain", Type: "tcp", Address: "127.0.0.1:0"}},
	}
}

func run(t testing.TB, o core.Options) (broker *core.Broker, stop func()) {
	t.Helper()
	broker, err := core.New(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- broker.Run(ctx) }()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Errorf("Run: %v", err)
		}
	})
	t.Cleanup(stop)
	return broker, stop
}

func connect(t *testing.T, broker *core.Broker) *wire.Client {
	c := wire.Dial(t, broker.Addr("plain").String(), codec.V5)
	c.Connect(codec.Connect{ClientID: "reader", Properties: codec.Properties{}.AddNumber(codec.PropSessionExpiry, 3600)})
	return c
}

func TestWhatPublishStoredIsDeliveredAfterARestart(t *testing.T) {
	o := options(t.TempDir())
	broker, stop := run(t, o)
	reader := connect(t, broker)
	reader.Subscribe("jobs/#", 2)
	reader.Send(&codec.Disconnect{})
	reader.ExpectClosed()
	reader.Close()

	payload := []byte("first")
	err := broker.Publish(t.Context(),
		&sdk.Message{Topic: "jobs/1", Payload: payload, Qos: 2, ContentType: "text/plain", UserProperties: []*sdk.Pair{{Name: "k", Value: "v"}}},
		&sdk.Message{Topic: "jobs/2", Payload: []byte("second"), Qos: 1, Retain: true})
	if err != nil {
		t.Fatal(err)
	}
	clear(payload)
	stop()
	if err := broker.Publish(t.Context(), &sdk.Message{Topic: "late"}); err == nil {
		t.Error("a stopped broker takes a message")
	}

	broker, _ = run(t, o)
	reader = connect(t, broker)
	first, second := wire.Expect[*codec.Publish](reader), wire.Expect[*codec.Publish](reader)
	want := codec.Properties{}.AddText(codec.PropContentType, "text/plain").AddUser("k", "v")
	if string(first.Payload) != "first" || first.QoS != 2 || string(first.Properties) != string(want) || string(second.Payload) != "second" {
		t.Errorf("got %s and %s", wire.Describe(first), wire.Describe(second))
	}
	reader.Subscribe("+/2", 0)
	if retained := reader.Receive(); !retained.Retain || string(retained.Payload) != "second" {
		t.Errorf("got %s", wire.Describe(retained))
	}
	reader.Close()
}

func TestPublishSendsNothingIfOneMessageIsInvalid(t *testing.T) {
	o := options(t.TempDir())
	o.Limits = core.Limits{PacketSize: 100_000, TopicLevels: 3}
	broker, _ := run(t, o)
	reader := connect(t, broker)
	defer reader.Close()
	reader.Subscribe("#", 1)
	for want, bad := range map[string]*sdk.Message{
		"must be UTF-8":   nil,
		"without + and #": {Topic: "a/+"},
		"3 levels":        {Topic: "a/b/c/d"},
		"QoS 3":           {Topic: "a", Qos: 3},
		"marked as UTF-8": {Topic: "a", PayloadIsUtf8: true, Payload: []byte{0xFF}},
		"over the limit":  {Topic: "a", Payload: make([]byte, 100_000)},
		"65,535 bytes":    {Topic: "a", CorrelationData: make([]byte, 65_536)},
		"Response Topic":  {Topic: "a", ResponseTopic: "#"},
	} {
		err := broker.Publish(t.Context(), &sdk.Message{Topic: "good", Qos: 1}, bad)
		if err == nil || !strings.Contains(strings.ToLower(err.Error()), strings.ToLower(want)) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
	if err := broker.Publish(t.Context(), &sdk.Message{Topic: "last", Qos: 1}); err != nil {
		t.Fatal(err)
	}
	if got := reader.Receive(); string(got.Topic) != "last" {
		t.Errorf("got %s", wire.Describe(got))
	}
}

func TestCheckNamesEachMistake(t *testing.T) {
	o := core.Options{
		Limits: core.Limits{Inflight: -1}, SharedStrategy: "random",
		Listeners: []core.Listener{
			{Name: "open", Type: "tcp", Address: ":1883"},
			{Name: "own", Type: "tcp", Address: ":1884", Auth: &core.Auth{Chain: []string{"missing"}}},
			{Name: "own", Type: "udp", Address: "127.0.0.1:1885"},
			{Name: "fine", Type: "tcp", Address: ":1886", Auth: &core.Auth{Anonymous: true}},
		},
	}
	var keys []string
	for _, err := range o.Check().(interface{ Unwrap() []error }).Unwrap() {
		var mistake *core.OptionError
		if errors.As(err, &mistake) {
			keys = append(keys, mistake.Key)
		}
	}
	const want = "limits.inflight shared.strategy listeners.open.address listeners.own.auth.chain listeners listeners.own.type"
	if got := strings.Join(keys, " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAFailedNewReleasesTheDataFolder(t *testing.T) {
	other, _ := run(t, options(t.TempDir()))
	o := options(t.TempDir())
	o.Listeners[0].Address = other.Addr("plain").String()
	if _, err := core.New(t.Context(), o); err == nil {
		t.Fatal("two brokers share a port")
	}
	run(t, options(o.DataDir))
}

func TestDamageStopsTheStartUntilItIsSalvaged(t *testing.T) {
	o := options(t.TempDir())
	earlier := t.TempDir()
	broker, stop := run(t, o)
	reader := connect(t, broker)
	reader.Subscribe("#", 1)
	reader.Close()
	stop()
	if err := os.CopyFS(earlier, os.DirFS(o.DataDir)); err != nil {
		t.Fatal(err)
	}
	broker, stop = run(t, o)
	for _, payload := range []string{"intact-1", "damaged!", "intact-2"} {
		if err := broker.Publish(t.Context(), &sdk.Message{Topic: "t", Qos: 1, Payload: []byte(payload)}); err != nil {
			t.Fatal(err)
		}
	}
	stop()

	// The earlier state with the later log is what a crash before a checkpoint leaves.
	log := filepath.Join(earlier, "log")
	if err := errors.Join(os.RemoveAll(log), os.CopyFS(log, os.DirFS(filepath.Join(o.DataDir, "log")))); err != nil {
		t.Fatal(err)
	}
	segments, _ := filepath.Glob(filepath.Join(log, "*", "*", "*.seg"))
	for _, segment := range segments {
		data, err := os.ReadFile(segment)
		if err := errors.Join(err, os.WriteFile(segment, []byte(strings.ReplaceAll(string(data), "damaged!", "DAMAGED!")), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	o.DataDir = earlier
	if _, err := core.New(t.Context(), o); err == nil || !strings.Contains(err.Error(), "--salvage") {
		t.Fatalf("New: %v", err)
	}

	o.Salvage = true
	broker, _ = run(t, o)
	reader = connect(t, broker)
	defer reader.Close()
	if first, second := reader.Receive(), reader.Receive(); string(first.Payload) != "intact-1" || string(second.Payload) != "intact-2" {
		t.Errorf("got %s and %s", wire.Describe(first), wire.Describe(second))
	}
}
