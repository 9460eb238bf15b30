// Package mosquitto runs a real Mosquitto on loopback for the length of a test.
package mosquitto

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/testrig/daemon"

	"github.com/weirmq/weir/internal/testrig/weir"
)

// Broker is a Mosquitto with one listener.
type Broker struct {
	// Addr is the listener's host:port. It stays the same across restarts.
	Addr string
	// Dir is the test's folder for it, where `persistence true` keeps its data.
	Dir string
	// Process is the current one; its log is on Stderr.
	*weir.Process

	t       testing.TB
	program string
}

// Start returns once Mosquitto listens. It allows anonymous clients. The lines
// follow the listener in its configuration, so they may set that listener's
// options, override others, or add bridges. With -short the test is skipped;
// otherwise it fails if Mosquitto is not installed.
func Start(t testing.TB, lines ...string) *Broker {
	t.Helper()
	program, asSelf := find(t)
	port := FreePort(t)
	b := &Broker{Addr: fmt.Sprintf("127.0.0.1:%d", port), Dir: t.TempDir(), t: t, program: program}
	config := append([]string{
		asSelf,
		"log_dest stderr",
		"persistence_location " + b.Dir + string(filepath.Separator),
		"allow_anonymous true",
		fmt.Sprintf("listener %d 127.0.0.1", port),
	}, lines...)
	if err := os.WriteFile(b.configFile(), []byte(strings.Join(config, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	b.Process = run(b.t, b.program, b.configFile())
	return b
}

// find returns the program, and the line that keeps it from switching from root
// to a user who cannot read the test's files.
func find(t testing.TB) (program, asSelf string) {
	t.Helper()
	if testing.Short() {
		t.Skip("needs Mosquitto")
	}
	program, err := exec.LookPath("mosquitto")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/mosquitto") // not on a Debian user's PATH
	}
	if err != nil {
		t.Fatal("mosquitto is not installed: run `make test`, or skip this test with -short")
	}
	self, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	return program, "user " + self.Username
}

// Serve runs Mosquitto in dir, on the mosquitto.conf there, and returns once it listens.
func Serve(t testing.TB, dir string) *weir.Process {
	t.Helper()
	program, asSelf := find(t)
	file := filepath.Join(dir, "mosquitto.conf")
	config, err := os.ReadFile(file)
	if err == nil && !strings.HasPrefix(string(config), asSelf) {
		err = os.WriteFile(file, append([]byte(asSelf+"\n"), config...), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	return run(t, program, file)
}

// run waits on the log, so lines that set log_type must keep "information".
func run(t testing.TB, program, file string) *weir.Process {
	t.Helper()
	command := exec.Command(program, "-c", file)
	command.Dir = filepath.Dir(file)
	p := weir.Spawn(t, command)
	p.Await(p.Stderr, " running\n")
	return p
}

// Restart kills Mosquitto, unless it has ended, and starts it again with the
// same address and configuration. For a graceful stop, Signal and Wait first.
func (b *Broker) Restart() {
	b.t.Helper()
	b.Kill()
	b.Process = run(b.t, b.program, b.configFile())
}

func (b *Broker) configFile() string { return filepath.Join(b.Dir, "mosquitto.conf") }

// FreePort returns a loopback port that nothing holds, as for a further listener.
func FreePort(t testing.TB) int {
	t.Helper()
	addresses, err := daemon.FreeAddresses(1)
	if err != nil {
		t.Fatal(err)
	}
	return int(netip.MustParseAddrPort(addresses[0]).Port())
}
