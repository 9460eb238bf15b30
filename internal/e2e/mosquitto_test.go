package e2e

import (
	"fmt"
	"net"
	"os/exec"
	"slices"
	"testing"

	"github.com/weirmq/weir/internal/testrig/weir"
)

// tool starts mosquitto_pub or mosquitto_sub against address.
func tool(t *testing.T, name, address string, args ...string) *weir.Process {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		t.Fatalf("%s is not installed: run `make test`, or skip this test with -short", name)
	}
	host, port, _ := net.SplitHostPort(address)
	command := exec.Command(name, append([]string{"-h", host, "-p", port}, args...)...)
	command.Env = append(weir.Environ(), "XDG_CONFIG_HOME="+t.TempDir()) // not the developer's own options
	return weir.Spawn(t, command)
}

// finish requires a tool to succeed, and returns what it printed.
func finish(t *testing.T, p *weir.Process) string {
	t.Helper()
	if code := p.Wait(); code != 0 || p.Stderr.String() != "" {
		t.Fatalf("exit code %d: %s", code, p.Stderr)
	}
	return p.Stdout.String()
}

func TestMosquittoClients(t *testing.T) {
	address := weir.Start(t, weir.Options{}).Addr("mqtt")
	for _, version := range []string{"mqttv31", "mqttv311", "mqttv5"} {
		for _, qos := range []string{"0", "1", "2"} {
			t.Run(version+" QoS "+qos, func(t *testing.T) {
				topic := version + "/" + qos
				run := func(name string, args ...string) *weir.Process {
					return tool(t, name, address, slices.Concat([]string{"-V", version, "-q", qos, "-t", topic}, args)...)
				}
				witness := connect(t, address)
				witness.Subscribe(topic, 1)
				finish(t, run("mosquitto_pub", "-r", "-m", "kept"))
				witness.Receive() // At QoS 0 nothing else says that it has arrived.

				subscriber := run("mosquitto_sub", "-C", "2", "-F", "%q %r %p")
				subscriber.Await(subscriber.Stdout, "kept")
				finish(t, run("mosquitto_pub", "-m", "live"))
				if got, want := finish(t, subscriber), fmt.Sprintf("%s 1 kept\n%[1]s 0 live\n", qos); got != want {
					t.Errorf("got %q, want %q", got, want)
				}
			})
		}
	}
}

func TestMosquittoSubResumesAfterARestart(t *testing.T) {
	b := weir.Start(t, weir.Options{})
	session := []string{"-c", "-i", "logger", "-q", "2", "-t", "log/#"}
	finish(t, tool(t, "mosquitto_sub", b.Addr("mqtt"), append(session, "-E")...))
	for _, text := range []string{"one", "two"} {
		finish(t, tool(t, "mosquitto_pub", b.Addr("mqtt"), "-q", "2", "-t", "log/a", "-m", text))
	}
	b.Restart()
	if got := finish(t, tool(t, "mosquitto_sub", b.Addr("mqtt"), append(session, "-C", "2")...)); got != "one\ntwo\n" {
		t.Errorf("got %q", got)
	}
}
