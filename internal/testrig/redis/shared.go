package redis

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
)

// tethered runs a server until its own input ends, and then removes its folder.
// No test's cleanup can do that for a server that all of them use.
const tethered = `"$0" "$1" & exec >&-; read -r _; kill -9 $!; wait; rm -rf "$2"`

var shared struct {
	sync.Mutex
	addr string
	// tether stays open for as long as this process lives.
	tether io.Closer
}

// Shared returns the address of a Redis that other tests use too, so a test
// needs a key prefix of its own: $WEIR_TEST_REDIS if that is set, and otherwise
// one that ends with this process.
func Shared(t testing.TB) string {
	t.Helper()
	skipIfShort(t)
	if addr := os.Getenv("WEIR_TEST_REDIS"); addr != "" {
		return addr
	}
	shared.Lock()
	defer shared.Unlock()
	if shared.addr == "" {
		shared.addr, shared.tether = startTethered(t)
	}
	return shared.addr
}

func startTethered(t testing.TB) (addr string, tether io.Closer) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	server, port := program(t), freePort(t)
	dir, err := os.MkdirTemp("", "weir-redis")
	must(err)
	command := exec.Command("sh", "-c", tethered, server, configure(t, port, durable(dir), dir), dir)
	tether, err = command.StdinPipe()
	must(err)
	output, err := command.StdoutPipe()
	must(err)
	must(command.Start())

	var log strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.Contains(lines.Text(), ready) {
			go func() { _, _ = io.Copy(io.Discard, output) }() // a full pipe would block it
			return "127.0.0.1:" + port, tether
		}
		log.WriteString(lines.Text() + "\n")
	}
	must(tether.Close())
	t.Fatalf("Redis did not start:\n%s", &log)
	return "", nil
}
