package e2e

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

func TestMain(m *testing.M) { weir.Main(m) }

// connect returns an MQTT 5 client with a clean session.
func connect(t *testing.T, address string) *wire.Client {
	t.Helper()
	client := wire.Dial(t, address, codec.V5)
	client.Connect(codec.Connect{CleanStart: true})
	return client
}

// resume returns an MQTT 5 client with a persistent session.
func resume(t *testing.T, address, id string, wantPresent bool) *wire.Client {
	t.Helper()
	client := wire.Dial(t, address, codec.V5)
	keep := codec.Properties(nil).AddNumber(codec.PropSessionExpiry, 3600)
	if got := client.Connect(codec.Connect{ClientID: id, Properties: keep}).SessionPresent; got != wantPresent {
		t.Fatalf("session present for %q: got %v", id, got)
	}
	return client
}

// leave disconnects, and returns once the broker knows.
func leave(client *wire.Client) {
	client.Send(&codec.Disconnect{})
	client.ExpectClosed()
}

func message(topic, payload string, retain bool) *codec.Publish {
	return &codec.Publish{Topic: []byte(topic), Payload: []byte(payload), QoS: 1, Retain: retain}
}

// expectMessage requires the client's next message to have want's topic,
// payload and retain flag.
func expectMessage(t *testing.T, client *wire.Client, want *codec.Publish) {
	t.Helper()
	got := client.Receive()
	if string(got.Topic) != string(want.Topic) || string(got.Payload) != string(want.Payload) || got.Retain != want.Retain {
		t.Fatalf("got %s, want %s", wire.Describe(got), wire.Describe(want))
	}
}

func next[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(weir.Patience):
		t.Fatal("nothing arrived")
	}
	return value
}

// eventually polls for a state of another process that gives no notice of it.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	ticker := time.NewTicker(20 * time.Millisecond)
	defer ticker.Stop()
	for deadline := time.Now().Add(weir.Patience); !holds(); <-ticker.C {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// replaceFile writes a file that a broker watches, and must never find half written.
func replaceFile(t *testing.T, path, text string) {
	t.Helper()
	staged := filepath.Join(t.TempDir(), "staged")
	check(t, os.WriteFile(staged, []byte(text), 0o600))
	check(t, os.Rename(staged, path))
}

func isReady(b *weir.Broker) bool {
	status, _ := b.Get("/readyz")
	return status == 200
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
