package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/testrig/weir"
)

func TestExampleValidator(t *testing.T) {
	t.Parallel()
	broker := weir.Start(t, weir.Options{Config: weir.Listeners + fmt.Sprintf(`
extensions:
  shape: {wasm: %q, config: {topics: "sensors/#", max_bytes: 16}}
`, examplesFile(t, "validator.wasm"))})
	publisher, subscriber := connect(t, broker.Addr("mqtt")), connect(t, broker.Addr("mqtt"))
	subscriber.Subscribe("#", 0)

	for _, c := range []struct {
		topic, payload string
		kept           bool
	}{
		{"sensors/1", `{"t": 21.5}`, true},
		{"sensors/1", `{"t": `, false},
		{"sensors/1", `{"too": "long for it"}`, false},
		{"elsewhere", `{"t": `, true},
	} {
		sent := message(c.topic, c.payload, false)
		if reason := publisher.Offer(sent); reason.Failed() == c.kept {
			t.Fatalf("%s on %s: %v", c.payload, c.topic, reason)
		}
		if c.kept {
			expectMessage(t, subscriber, sent)
		}
	}
}

func TestExampleFileSink(t *testing.T) {
	t.Parallel()
	const torn = `{"id": "cut short by a cra`
	file := filepath.Join(t.TempDir(), "archive.jsonl")
	check(t, os.WriteFile(file, []byte(torn), 0o600))
	broker := weir.Start(t, weir.Options{Config: weir.Listeners + fmt.Sprintf(`
integrations:
  archive: {command: [%q], topics: ["sensors/#"], events: [subscribed], config: {path: %q}}
`, examplesFile(t, "file-sink"), file)})

	client := connect(t, broker.Addr("mqtt"))
	client.Publish(message("sensors/text", "two\nlines", false))
	client.Publish(message("elsewhere", "not this", false))
	client.Publish(message("sensors/binary", "\xff", false))
	client.Subscribe("news", 0)

	var lines []string
	eventually(t, "the file has three more lines", func() bool {
		text, err := os.ReadFile(file)
		check(t, err)
		lines = strings.Split(string(text), "\n")
		return len(lines) > 4
	})
	var got []string
	for _, line := range lines[1 : len(lines)-1] {
		var fields map[string]string
		check(t, json.Unmarshal([]byte(line), &fields))
		if fields["id"] == "" || fields["client_id"] == "" {
			t.Errorf("a line lacks an ID: %s", line)
		}
		got = append(got, fields["topic"]+" "+fields["payload"]+fields["payload_base64"]+fields["event"])
	}
	slices.Sort(got)
	if want := []string{"news subscribed", "sensors/binary /w==", "sensors/text two\nlines"}; lines[0] != torn || !slices.Equal(got, want) {
		t.Errorf("got %q after %q, want %q", got, lines[0], want)
	}
}
