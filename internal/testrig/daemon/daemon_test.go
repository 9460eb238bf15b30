//go:build unix

package daemon_test

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/testrig/daemon"
)

// script is a server that answers once it has made a file called up.
func script(t *testing.T, text string) daemon.Server {
	dir := filepath.Join(t.TempDir(), "server")
	up := filepath.Join(dir, "up")
	return daemon.Server{
		Name: "Script", Dir: dir,
		Prepare: func(context.Context) (*exec.Cmd, error) { return exec.Command("sh", "-c", text, up), os.RemoveAll(up) },
		Answers: func() error {
			_, err := os.Stat(up)
			return err
		},
	}
}

const lasting = `: > "$0"; exec sleep 600`

func TestUpAndDownMayBeRepeated(t *testing.T) {
	server := script(t, lasting)
	for i, step := range []func(context.Context) (bool, error){server.Up, server.Up, server.Down, server.Down, server.Up, server.Up, server.Down} {
		if acted, err := step(t.Context()); err != nil || acted != (i%2 == 0) {
			t.Errorf("step %d: %v, %v", i, acted, err)
		}
	}
}

func TestATakenPortIsNamed(t *testing.T) {
	other, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	server := script(t, lasting)
	server.Addresses = []string{other.Addr().String()}
	if _, err := server.Up(t.Context()); err == nil || !strings.Contains(err.Error(), "Script needs "+other.Addr().String()) {
		t.Errorf("Up: %v", err)
	}
}

func TestADisposableServerLeavesNothing(t *testing.T) {
	good, bad := script(t, lasting), script(t, "echo bad key; exit 3")
	process, err := good.Disposable(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	process.Kill()
	if _, err := bad.Disposable(t.Context()); err == nil || !strings.Contains(err.Error(), "bad key") {
		t.Errorf("a server that fails: %v", err)
	}
	for _, dir := range []string{good.Dir, bad.Dir} {
		if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s is left: %v", dir, err)
		}
	}
}

func TestAFreeAddressIsReservedButNotTaken(t *testing.T) {
	addresses, err := daemon.FreeAddresses(1)
	if err != nil {
		t.Fatal(err)
	}
	if err := (daemon.Server{Addresses: addresses}).Vacant(); err != nil {
		t.Error(err)
	}
	if socket, err := net.ListenPacket("udp", addresses[0]); err == nil {
		socket.Close()
		t.Error("another test could be given the same port")
	}
}
