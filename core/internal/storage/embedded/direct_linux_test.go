package embedded_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/weirmq/weir/core/internal/storage/embedded"
)

// openBare leaves out the faults, beneath which the log does not write directly.
func (r *rig) openBare() {
	r.Helper()
	r.close()
	r.options.FS = nil
	var err error
	r.storage, err = embedded.Open(r.options)
	r.must(err)
	r.Seams = r.storage.Seams()
}

// writingDirectly asks the system itself whether to skip, since a log that had
// stopped writing directly would otherwise pass.
func writingDirectly(t *testing.T) (r *rig, dir string) {
	t.Helper()
	fd, err := unix.Open(filepath.Join(t.TempDir(), "probe"), unix.O_CREAT|unix.O_WRONLY|unix.O_DIRECT|unix.O_CLOEXEC, 0o600)
	if err != nil {
		t.Skipf("this file system has no direct writes: %v", err)
	}
	_ = unix.Close(fd)
	if _, _, errno := unix.Syscall(unix.SYS_IO_DESTROY, 0, 0, 0); errno != unix.EINVAL {
		t.Skipf("this system has no asynchronous I/O: %v", errno)
	}
	r = onDisk(t)
	dir, err = filepath.EvalSymlinks(r.options.Dir)
	r.must(err)
	r.openBare()
	return r, dir
}

type descriptor struct{ number, flags int }

// directSegments returns the segments under dir that are open for direct writes.
func directSegments(t *testing.T, dir string) (all []descriptor) {
	t.Helper()
	links, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		target, _ := os.Readlink(link)
		info, _ := os.ReadFile(strings.Replace(link, "/fd/", "/fdinfo/", 1))
		var position, flags int
		_, _ = fmt.Sscanf(string(info), "pos:\t%d\nflags:\t%o", &position, &flags)
		if strings.HasPrefix(target, dir) && strings.HasSuffix(target, ".seg") && flags&unix.O_DIRECT != 0 {
			number, _ := strconv.Atoi(filepath.Base(link))
			all = append(all, descriptor{number, flags})
		}
	}
	return all
}

func TestDirectWritesAreSyncedAndReadBack(t *testing.T) { // Stored
	t.Parallel()
	r, dir := writingDirectly(t)
	var from uint64
	for round := range 3 { // the later ones overwrite spares, whose old pages have been read
		var records [][]byte
		for i, size := range []int{1, page, 3 * page, 100, 20 * page, 7, 5 * page, 5 * page, 9} {
			records = append(records, noise(10*round+i, size))
		}
		from = r.appendEach(records...)[0]
		open := directSegments(t, dir)
		if len(open) != 1 || open[0].flags&unix.O_DSYNC == 0 {
			t.Fatalf("segments are open as %o, and want one with O_DSYNC", open)
		}
		r.wantLog(from, records, 0) // from memory
		r.wantLog(from, records, 0)
		r.openBare()
		r.wantLog(from, records, 0)
		r.must(r.partition().Trim(t.Context(), from+uint64(len(records))))
	}
	r.close()
	if len(directSegments(t, dir)) > 0 {
		t.Error("a segment stays open")
	}
	r.wantLogged("WARN", 0)
}

func TestAFailedDirectWriteIsMadeTheOrdinaryWay(t *testing.T) { // Stored
	t.Parallel()
	// In the segment's place, one end of a broken pipe refuses a write, and the other fails it.
	for end := range 2 {
		r, dir := writingDirectly(t)
		r.partition()
		open := directSegments(t, dir)
		if len(open) != 1 {
			t.Fatalf("%d segments are open for direct writes", len(open))
		}
		var pipe [2]int
		r.must(unix.Pipe2(pipe[:], unix.O_CLOEXEC|unix.O_NONBLOCK))
		r.must(errors.Join(unix.Dup3(pipe[end], open[0].number, unix.O_CLOEXEC), unix.Close(pipe[0]), unix.Close(pipe[1])))
		records := [][]byte{noise(0, 20*page), noise(1, 100), noise(2, 20*page)}
		from := r.appendEach(records...)[0]
		r.openBare()
		r.wantLog(from, records, 0)
	}
}
