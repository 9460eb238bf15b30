package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weirmq/weir/internal/testrig/fleet"
	"github.com/weirmq/weir/internal/testrig/weir"
)

// loopDisk returns a wrapper that mounts a new ext4 image at dir, for one process only.
// Each start mounts it again, and so replays its journal.
func loopDisk(t *testing.T) (wrapper []string, dir string) {
	t.Helper()
	image, dir := filepath.Join(t.TempDir(), "image"), t.TempDir()
	// No timer commits the journal, so only what the broker syncs is kept.
	wrapper = []string{"unshare", "--mount", "sh", "-c", `dir=$1; shift; mount -o loop,commit=600,noinit_itable "$0" "$dir" && exec "$@"`, image, dir}
	for _, command := range [][]string{{"mkfs.ext4", "-q", "-b", "4096", "-E", "lazy_journal_init=1", image, "1g"}, slices.Concat(wrapper, []string{"true"})} {
		if output, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
			t.Skipf("a loop device takes root, and e2fsprogs: %v: %s", err, output)
		}
	}
	return wrapper, dir
}

// cutPower kills the broker, and has its file system drop all that is not yet on the
// device: dirty pages, and the journal's open transaction.
func cutPower(t *testing.T, b *weir.Broker, dir string) {
	t.Helper()
	const (
		loopMajor    = 7
		shutDown     = 0x8004587d // EXT4_IOC_SHUTDOWN
		withoutFlush = 2          // EXT4_GOING_FLAGS_NOLOGFLUSH
	)
	// This keeps it mounted, and thus unsynced, past the end of the process.
	root, err := os.Open(fmt.Sprintf("/proc/%d/root%s", b.Process.PID(), dir))
	check(t, err)
	defer root.Close()
	var ours, outside unix.Stat_t
	check(t, unix.Fstat(int(root.Fd()), &ours))
	check(t, unix.Stat(dir, &outside))
	if ours.Dev == outside.Dev || unix.Major(ours.Dev) != loopMajor {
		t.Fatalf("%s is not on the test's own disk", dir)
	}
	b.Kill()
	check(t, unix.IoctlSetPointerInt(int(root.Fd()), shutDown, withoutFlush))
}

func writesDirectly(b *weir.Broker) bool {
	infos, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", b.Process.PID()))
	for _, path := range infos {
		info, _ := os.ReadFile(path)
		var position, flags int
		if _, _ = fmt.Sscanf(string(info), "pos:\t%d\nflags:\t%o", &position, &flags); flags&unix.O_DIRECT != 0 {
			return true
		}
	}
	return false
}

// Stored: unlike core/internal/powercut, this has the kernel's own file system beneath
// the real program, and so the direct writes and the syncs that step aside.
func TestPowerCutOnExt4LosesNothingAcknowledged(t *testing.T) {
	weir.Binary(t)
	fleet.Rounds(t, func(t *testing.T, seed uint64) {
		wrapper, dir := loopDisk(t)
		unsynced := filepath.Join(dir, "unsynced")
		b := weir.Start(t, weir.Options{
			Config:  weir.Listeners + fmt.Sprintf("clients: {applications: [%q]}\n", fleet.Applications),
			Wrapper: wrapper, Args: []string{"--data-dir", dir + "/data"},
		})
		inside := func() string { return fmt.Sprintf("/proc/%d/root%s", b.Process.PID(), unsynced) }
		if !writesDirectly(b) {
			t.Skip("this system has no direct writes")
		}
		broker := fleet.NewSwitch()
		broker.Set(fleet.TCP(b.Addr("mqtt")))
		f := fleet.Start(seed, broker.Dial)
		defer f.Close()

		dropped := false
		for _, life := range fleet.Lives(rand.New(rand.NewPCG(seed, 0))) {
			if f.Load(life) != nil {
				break // Verify says why
			}
			check(t, os.WriteFile(inside(), []byte("kept"), 0o600))
			broker.Set(nil)
			f.Crash(func() { cutPower(t, b, dir) })
			b.Restart()
			text, _ := os.ReadFile(inside())
			dropped = dropped || string(text) != "kept"
			_ = os.Remove(inside())
			broker.Set(fleet.TCP(b.Addr("mqtt")))
		}
		if f.Verify(t); !dropped {
			t.Error("no cut dropped a write that was not synced")
		}
	})
}
