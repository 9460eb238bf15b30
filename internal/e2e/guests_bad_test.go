package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/guest"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
	"github.com/weirmq/weir/sdk"
)

// guestsConnect returns a client and the reason in its CONNACK.
func guestsConnect(t *testing.T, address string, password []byte) (*wire.Client, codec.Reason) {
	t.Helper()
	client := wire.Dial(t, address, codec.V5)
	client.Send(&codec.Connect{Version: codec.V5, CleanStart: true, HasPassword: true, Password: password})
	return client, wire.Expect[*codec.Connack](client).Reason
}

func guestsExpectAdmitted(t *testing.T, address string) *wire.Client {
	t.Helper()
	client, reason := guestsConnect(t, address, nil)
	if reason != codec.Success {
		t.Fatalf("a harmless client got %v", reason)
	}
	return client
}

// guestsLines returns the lines of the log that have every part.
func guestsLines(b *weir.Broker, parts ...string) (lines []string) {
	for line := range strings.Lines(b.Process.Stderr.String()) {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
			lines = append(lines, line)
		}
	}
	return lines
}

func TestBadGuestsAreDeniedWhileOthersAreServed(t *testing.T) {
	t.Parallel()
	unlisted := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a guest reached the unlisted host") }))
	defer unlisted.Close()
	misdeeds := append(guest.Misdeeds(guest.Save(t, nil), unlisted.URL),
		guest.Misdeed{Name: "no-decision", Code: guest.Return(0), Cause: "decision"},
		guest.Misdeed{Name: "spin-to-deadline", Code: guest.Forever(), Cause: "deadline exceeded"})
	listeners, extensions := weir.Listeners, "extensions:\n"
	for _, m := range misdeeds {
		limits := "timeout: 30s, cpu_time: 30s"
		if m.Endless() {
			limits = "timeout: 30s, cpu_time: 50ms"
		} else if m.Name == "spin-to-deadline" {
			limits = "timeout: 2s, cpu_time: 1h"
		}
		listeners += fmt.Sprintf("  %s: {type: tcp, address: \"127.0.0.1:0\", auth: {chain: [%[1]s]}}\n", m.Name)
		extensions += fmt.Sprintf("  %s: {wasm: %q, memory: 4MiB, %s, http: {allow: [registry.test]}}\n", m.Name, guest.Save(t, guest.Authenticator(m.Code).Binary()), limits)
	}
	b := weir.Start(t, weir.Options{Config: listeners + extensions, Env: []string{"XDG_CACHE_HOME=" + t.TempDir()}})

	for _, m := range misdeeds {
		t.Run(m.Name, func(t *testing.T) {
			bystander := guestsExpectAdmitted(t, b.Addr(m.Name))
			bystander.Subscribe(m.Name, 1)
			provoker := wire.Dial(t, b.Addr(m.Name), codec.V5)
			provoker.Send(&codec.Connect{Version: codec.V5, ClientID: "for-" + m.Name, CleanStart: true, HasPassword: true, Password: guest.Provocation})

			guestsExpectAdmitted(t, b.Addr(m.Name)).Publish(message(m.Name, "meanwhile", false))
			expectMessage(t, bystander, message(m.Name, "meanwhile", false))
			if reason := wire.Expect[*codec.Connack](provoker).Reason; reason != codec.ServerUnavailable {
				t.Fatalf("the provoker got %v", reason)
			}
			guestsExpectAdmitted(t, b.Addr(m.Name))

			failure := `msg="a call to the extension failed" extension=` + m.Name + " "
			eventually(t, "the cause is logged", func() bool { return len(guestsLines(b, failure, m.Cause)) > 0 })
			if lines := guestsLines(b, failure); len(lines) != 1 {
				t.Errorf("the log has %q", lines)
			}
			_, metrics := b.Get("/metrics")
			if want := fmt.Sprintf("weir_extension_failures_total{extension=%q,hook=\"authenticate\"} 1\n", m.Name); !strings.Contains(metrics, want) {
				t.Errorf("the metrics lack %s", want)
			}
		})
	}
	if lines := len(guestsLines(b)); lines > 300 {
		t.Errorf("the log has %d lines", lines)
	}
	b.Stop()
}

func TestAFileThatIsNoExtensionIsRefusedAndTheOldVersionRuns(t *testing.T) {
	t.Parallel()
	file := guest.Save(t, guest.Authenticator().Binary())
	b := weir.Start(t, weir.Options{
		Config: weir.Listeners + fmt.Sprintf("auth: {chain: [mine]}\nextensions: {mine: {wasm: %q}}\n", file),
		Env:    []string{"XDG_CACHE_HOME=" + t.TempDir()},
	})
	replace := func(binary []byte) { check(t, os.Rename(guest.Save(t, binary), file)) }
	early := guestsExpectAdmitted(t, b.Addr("mqtt"))

	var last guest.Reject
	for _, reject := range guest.Rejects() {
		if !slices.Contains([]string{"script", "half", "abi-2", "no-handle", "unknown-import", "source"}, reject.Name) {
			continue // each takes two polls of the file
		}
		last = reject
		replace(reject.Binary)
		eventually(t, reject.Name+" is refused", func() bool {
			return len(guestsLines(b, "the old version keeps running", filepath.Base(file), reject.Cause, reject.Fix)) == 1
		})
		guestsExpectAdmitted(t, b.Addr("mqtt"))
	}

	replace(guest.Authenticator(guest.Answer(&sdk.AuthenticateResponse{Decision: sdk.Decision_DENY})).Binary())
	b.AwaitLog("the extension is reloaded")
	if _, reason := guestsConnect(t, b.Addr("mqtt"), guest.Provocation); reason != codec.BadUsernameOrPassword {
		t.Errorf("the new version answered %v", reason)
	}
	early.Ping()
	b.Stop()

	replace(last.Binary)
	refused := weir.Spawn(t, b.Command())
	if code := refused.Wait(); code == 0 || !strings.Contains(refused.Stderr.String(), last.Fix) {
		t.Errorf("at the start, exit code %d", code)
	}
}
