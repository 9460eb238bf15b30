package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

// expectFailure requires the program to exit with 1 and one line that has every
// part in it.
func expectFailure(t *testing.T, command *exec.Cmd, parts ...string) {
	t.Helper()
	p := weir.Spawn(t, command)
	if code := p.Wait(); code != 1 || p.Stdout.String() != "" || strings.Count(p.Stderr.String(), "\n") != 1 {
		t.Errorf("got exit code %d, want 1 and one line on standard error", code)
	}
	for _, part := range parts {
		if !strings.Contains(p.Stderr.String(), part) {
			t.Errorf("the error does not say %q", part)
		}
	}
}

func TestSecondBrokerSaysWhatIsInItsWay(t *testing.T) {
	b := weir.Start(t, weir.Options{})
	expectFailure(t, b.Command(), b.DataDir, "another broker is using it")

	b.Options.Args = []string{"--data-dir", t.TempDir(), "--admin-address", b.Admin()}
	expectFailure(t, b.Command(), "--admin-address: admin.address: ", b.Admin(), "a free one")

	b.Options.Args = b.Options.Args[:2]
	b.Options.Config = fmt.Sprintf("listeners:\n  taken: {type: tcp, address: %q}", b.Addr("mqtt"))
	expectFailure(t, b.Command(), "weir.yaml:2: listeners.taken.address: ", b.Addr("mqtt"), "a free one")

	connect(t, b.Addr("mqtt")).Publish(message("still", "here", false))
}

func TestCheckAndServeAgreeAndWriteNothing(t *testing.T) {
	dir := t.TempDir()
	program := func(config string, args ...string) *exec.Cmd {
		check(t, os.WriteFile(filepath.Join(dir, "weir.yaml"), []byte(config), 0o600))
		command := exec.Command(weir.Binary(t), args...)
		command.Dir, command.Env = dir, append(weir.Environ(), "WEIR_LIMITS__INFLIGHT=7")
		return command
	}
	for _, verb := range []string{"check", "serve"} {
		expectFailure(t, program(weir.Listeners+"log: {levl: debug}", verb, "--config", "weir.yaml"), "weir.yaml:4: log.levl: ", `"level"`)
	}
	output, err := program(weir.Listeners, "check", "weir.yaml", "--print", "--log-level", "warn").Output()
	check(t, err)
	for _, want := range []string{"address: 127.0.0.1:0\n", "inflight: 7\n", "packet_size: 16MiB\n", "level: warn\n"} {
		if !strings.Contains(string(output), want) {
			t.Errorf("%q is not in:\n%s", want, output)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder now holds %v", entries)
	}
}

func TestMalformedPacketIsLoggedAndCounted(t *testing.T) {
	b := weir.Start(t, weir.Options{Args: []string{"--log-format", "json"}})
	eventually(t, "the broker is ready", func() bool { return isReady(b) })
	bystander := connect(t, b.Addr("mqtt"))
	broken := wire.Dial(t, b.Addr("mqtt"), codec.V5)
	broken.Connect(codec.Connect{ClientID: "broken"})
	broken.SendRaw([]byte{0xC1, 0x00}) // PINGREQ with a reserved flag
	broken.ExpectDisconnect(codec.MalformedPacket)

	bystander.Publish(message("a", "b", false))
	b.AwaitLog(`"level":"WARN","msg":"client disconnected","client":"broken"`)
	for _, want := range []string{`weir_connections_closed_total{cause="malformed_packet"} 1`, "weir_connections 1", "weir_messages_received_total 1"} {
		eventually(t, "the metrics say "+want, func() bool {
			_, metrics := b.Get("/metrics")
			return strings.Contains(metrics, "\n"+want+"\n")
		})
	}
}
