package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/weirmq/weir/internal/testrig/weir"
)

// volume is a small file system that outlives a broker. It is mounted only in the
// namespace of a process that holds it, and ends with that.
type volume struct {
	holder int
	dir    string
}

func newVolume(t *testing.T) volume {
	t.Helper()
	weir.Binary(t)
	dir := t.TempDir()
	mount := func(then string) *exec.Cmd {
		return exec.Command("unshare", "--map-root-user", "--mount", "sh", "-c", `mount -t tmpfs -o size=192m tmpfs "$0" && `+then, dir)
	}
	if output, err := mount("true").CombinedOutput(); err != nil {
		t.Skipf("a private tmpfs cannot be mounted here: %v: %s", err, output)
	}
	holder := weir.Spawn(t, mount("echo mounted && exec sleep 3600"))
	holder.Await(holder.Stdout, "mounted")
	return volume{holder: holder.PID(), dir: dir}
}

func (v volume) start(t *testing.T) *weir.Broker {
	t.Helper()
	enter := []string{"nsenter", "--target", fmt.Sprint(v.holder), "--user", "--mount", "--preserve-credentials"}
	return weir.Start(t, weir.Options{Wrapper: enter, Args: []string{"--data-dir", v.dir + "/data"}})
}

func (v volume) filler() string { return fmt.Sprintf("/proc/%d/root%s/filler", v.holder, v.dir) }

// fill takes every free byte, as another program would.
func (v volume) fill(t *testing.T) {
	t.Helper()
	file, err := os.OpenFile(v.filler(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	check(t, err)
	defer file.Close()
	for piece := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(piece)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the volume gave %v", err)
	}
}

func (p *pump) awaitFullDisk(t *testing.T) {
	t.Helper()
	if reason := p.awaitStall(t); !strings.Contains(reason, syscall.ENOSPC.Error()) {
		t.Errorf("/readyz gives %q", reason)
	}
}

// Stored.
func TestFullDisk(t *testing.T) {
	v := newVolume(t)
	p, start := preparePump(t, v.start(t))
	v.fill(t)
	start()
	p.awaitFullDisk(t)
	check(t, os.Remove(v.filler()))
	p.expectRecovery(t)
}

// Delivered: nobody frees a byte, and yet the broker starts, delivers its backlog and
// takes messages again.
func TestFullDiskCanBeDrainedAfterARestart(t *testing.T) {
	v := newVolume(t)
	b := v.start(t)
	p, start := preparePump(t, b)
	start()
	check(t, next(t, p.done))
	// The reserve of so small a volume would not hold all that is still only in the log.
	b.Stop()
	for range 2 {
		b.Kill()
		v.fill(t)
		b.Restart()
		b.AwaitLog("the disk is full")
	}

	subscriber := p.drain(t)
	connect(t, b.Addr("mqtt")).Publish(message("numbers", "after the drain", false))
	expectMessage(t, subscriber, message("numbers", "after the drain", false))
	eventually(t, "the broker is ready", func() bool { return isReady(b) })
	b.Stop()
}
