//go:build !race

package core_test

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"runtime"
	"syscall"
	"testing"

	"github.com/weirmq/weir/core/codec"
)

// Garbage counts too: until it is collected it is as resident as the rest. What the
// broker does meanwhile can only add to a figure, so each is the least of a few tries.
func TestWhatAnIdleClientCosts(t *testing.T) {
	const clients, tries = 2000, 5
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil || files.Cur < 3*clients {
		t.Skipf("it needs %d open files", 3*clients)
	}
	unmet := map[string]uint64{"bytes kept": 1500, "bytes allocated": 3600, "allocations": 52}
	for try := 0; try < tries && len(unmet) > 0; try++ {
		t.Run("try", func(t *testing.T) {
			before, after := connectIdleClients(t, clients)
			costs := map[string]uint64{
				"bytes kept":      (max(after.HeapAlloc, before.HeapAlloc) - before.HeapAlloc) / clients,
				"bytes allocated": (after.TotalAlloc - before.TotalAlloc) / clients,
				"allocations":     (after.Mallocs - before.Mallocs) / clients,
			}
			t.Log(costs)
			maps.DeleteFunc(unmet, func(what string, most uint64) bool { return costs[what] <= most })
		})
	}
	for what, most := range unmet {
		t.Errorf("a client may cost %d %s", most, what)
	}
}

// The clients use bare system calls, so that all that is allocated is the broker's.
func connectIdleClients(t *testing.T, clients int) (before, after runtime.MemStats) {
	const atOnce = 50
	broker, _ := run(t, options(t.TempDir()))
	connect(t, broker) // a client that comes before the listener serves takes a dearer way in
	address := &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: broker.Addr("plain").(*net.TCPAddr).Port}
	sockets, openings := make([]int, clients), make([][]byte, clients)
	for i := range clients {
		hello := &codec.Connect{ClientID: fmt.Sprintf("sensor-%08d", i), CleanStart: true, KeepAlive: 600}
		subscribe := &codec.Subscribe{PacketID: 1, Subscriptions: []codec.Subscription{{Filter: "orders/" + hello.ClientID}}}
		openings[i] = subscribe.Append(hello.Append(nil, codec.V311), codec.V311)
		socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
		if err != nil {
			t.Fatal(err)
		}
		defer syscall.Close(socket)
		sockets[i] = socket
	}

	const connackAndSuback = "\x20\x02\x00\x00\x90\x03\x00\x01\x00"
	answers := make([]byte, len(connackAndSuback))
	before = collected()
	for first := 0; first < clients; first += atOnce {
		for i := first; i < first+atOnce; i++ {
			err := syscall.Connect(sockets[i], address)
			if _, unsent := syscall.Write(sockets[i], openings[i]); unsent != nil {
				t.Fatal(errors.Join(err, unsent))
			}
		}
		for _, socket := range sockets[first : first+atOnce] {
			if err := readFull(socket, answers); err != nil || string(answers) != connackAndSuback {
				t.Fatalf("the answers are %q: %v", answers, err)
			}
		}
	}
	after = collected()
	runtime.KeepAlive(openings)
	return before, after
}

func collected() (stats runtime.MemStats) {
	runtime.GC()
	runtime.GC() // for what the first has only taken out of pools
	runtime.ReadMemStats(&stats)
	return stats
}

func readFull(socket int, into []byte) error {
	for len(into) > 0 {
		switch n, err := syscall.Read(socket, into); {
		case n > 0:
			into = into[n:]
		case !errors.Is(err, syscall.EINTR):
			return errors.Join(net.ErrClosed, err)
		}
	}
	return nil
}
