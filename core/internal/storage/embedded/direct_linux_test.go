package embedded_test

import (
	"fmt"
	"os"
	"path/filepath"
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

// directFlags returns the flags of each segment under dir that is open for direct writes.
func directFlags(t *testing.T, dir string) (all []int) {
	t.Helper()
	links, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		target, _ := os.Readlink(link)
		info, _ := os.ReadFile(strings.Replace(link, "/fd/", "/fdinfo/", 1))
		var position, flags int
		_, _ = fmt.Sscanf(string(info), "pos:\t%d\nflags:\t%o", &position, &flags)
		if strings.HasPrefix(target, dir) && strings.HasSuffix(target, ".seg") && flags&unix.O_DIRECT != 0 {
			all = append(all, flags)
		}
	}
	return all
}

func TestDirectWritesAreSyncedAndReadBack(t *testing.T) { // Stored
	t.Parallel()
	r := onDisk(t)
	dir, err := filepath.EvalSymlinks(r.options.Dir)
	r.must(err)
	r.openBare()
	var from uint64
	for round := range 3 { // the later ones overwrite spares, whose old pages have been read
		var records [][]byte
		for i, size := range []int{1, page, 3 * page, 100, 20 * page, 7, 5 * page, 5 * page, 9} {
			records = append(records, noise(10*round+i, size))
		}
		from = r.appendEach(records...)[0]
		flags := directFlags(t, dir)
		if len(flags) == 0 {
			t.Skip("this system or file system has no direct writes")
		}
		if len(flags) != 1 || flags[0]&unix.O_DSYNC == 0 {
			t.Fatalf("segments are open with the flags %o, and want one with O_DSYNC", flags)
		}
		r.wantLog(from, records, 0) // from memory
		r.wantLog(from, records, 0)
		r.openBare()
		r.wantLog(from, records, 0)
		r.must(r.partition().Trim(t.Context(), from+uint64(len(records))))
	}
	r.close()
	if flags := directFlags(t, dir); len(flags) > 0 {
		t.Error("a segment stays open")
	}
	r.wantLogged("WARN", 0)
}
