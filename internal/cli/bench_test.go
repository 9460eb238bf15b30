package cli

import (
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/bench"
	"github.com/weirmq/weir/internal/testrig/mosquitto"
)

func runBench(t *testing.T, address string, args ...string) (stdout string, err error) {
	t.Helper()
	var out, progress strings.Builder
	command := newBenchCommand()
	command.SetArgs(append(args, "--url", address))
	command.SetOut(&out)
	command.SetErr(&progress)
	err = command.ExecuteContext(t.Context())
	return out.String(), err
}

func writeBenchFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestBenchHelpListsEveryWorkload(t *testing.T) {
	for _, name := range bench.WorkloadNames() {
		if !strings.Contains(benchHelp, "\n  "+name+" ") {
			t.Errorf("the help lacks %s", name)
		}
	}
}

func TestBenchRefusesBadFlags(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	for args, want := range map[string]string{
		"fanin":                                 `unknown workload "fanin": choose from fanin-q0,`,
		"--publishers 0":                        "--publishers must be at least 1",
		"--qos 3":                               "--qos must be 0, 1 or 2",
		"idle --rate 5":                         "idle publishes nothing",
		"p2p-q1 --publishers 2 --subscribers 3": "must be equal",
		"--duration 1s --messages 5":            "[duration messages]",
		"--password-file missing":               "--password-file",
	} {
		stdout, err := runBench(t, listener.Addr().String(), strings.Fields(args)...)
		if err == nil || !strings.Contains(err.Error(), want) || stdout != "" {
			t.Errorf("%s: got %q and error %v, want %q", args, stdout, err, want)
		}
	}
}

func TestBenchPrintsJSON(t *testing.T) {
	broker := mosquitto.Start(t)
	stdout, err := runBench(t, broker.Addr, strings.Fields("p2p-q1 --subscribers 3 --window 2 --qos 2 --persistent=false --messages 4 --json")...)
	if err != nil {
		t.Fatal(err)
	}
	var got map[string]any
	if err := json.Unmarshal([]byte(stdout), &got); err != nil {
		t.Fatal(err)
	}
	for key, want := range map[string]any{
		"workload": "p2p-q1", "publishers": 3.0, "window": 2.0, "qos": 2.0, "persistent": false, "delivered": 12.0, "missing": 0.0,
	} {
		if got[key] != want {
			t.Errorf("%s is %v, want %v", key, got[key], want)
		}
	}
}

func TestBenchFailsOnAVoidRun(t *testing.T) {
	broker := mosquitto.Start(t, "acl_file "+writeBenchFile(t, "topic read #\n")) // drops every message
	stdout, err := runBench(t, broker.Addr, "ping-q0", "--messages", "1", "--drain", "1ms")
	if err == nil || !strings.Contains(err.Error(), "void: 1 missing") || !strings.Contains(stdout, "VOID") {
		t.Errorf("got %q and error %v", stdout, err)
	}
}

func TestBenchSendsCredentials(t *testing.T) {
	if testing.Short() {
		t.Skip("needs Mosquitto")
	}
	users := writeBenchFile(t, "")
	if output, err := exec.Command("mosquitto_passwd", "-b", users, "me", "secret").CombinedOutput(); err != nil {
		t.Fatalf("mosquitto_passwd: %v: %s", err, output)
	}
	broker := mosquitto.Start(t, "allow_anonymous false", "password_file "+users)
	args := []string{"ping-q1", "--messages", "2", "--username", "me"}

	stdout, err := runBench(t, broker.Addr, append(args, "--password-file", writeBenchFile(t, "\ufeffsecret\r\n"))...)
	if err != nil || !strings.Contains(stdout, "2 published, 2 delivered") {
		t.Errorf("got %q and error %v", stdout, err)
	}
	if _, err := runBench(t, broker.Addr, append(args, "--password", "wrong")...); err == nil || !strings.Contains(err.Error(), "refused to connect") {
		t.Errorf("got error %v, want a refusal", err)
	}
}
