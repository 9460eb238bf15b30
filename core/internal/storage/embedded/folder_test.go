package embedded_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded"
)

func wantRefusal(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got %v, want %q", err, want)
	}
}

func TestFolderIsPrivateAndLocked(t *testing.T) {
	const variable = "STORAGE_TEST_LOCKED_FOLDER"
	if dir := os.Getenv(variable); dir != "" {
		_, err := embedded.Open(embedded.Options{Dir: dir})
		wantRefusal(t, err, embedded.ErrLocked)
		return
	}
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "new", "data")
	first, err := embedded.Open(embedded.Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(dir); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o700 {
		t.Errorf("the folder is %v, %v", info, err)
	}
	if capacity, err := first.Capacity(); capacity <= 0 || err != nil {
		t.Errorf("Capacity = %d, %v", capacity, err)
	}
	_, err = embedded.Open(embedded.Options{Dir: dir + "/../data"})
	wantRefusal(t, err, embedded.ErrLocked)
	other := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	other.Env = append(os.Environ(), variable+"="+dir)
	if output, err := other.CombinedOutput(); err != nil {
		t.Errorf("a second process: %v\n%s", err, output)
	}
	if err := first.Close(); err != nil {
		t.Fatal(err)
	}
	newRig(t, vfs.Default, dir)
}

func TestForeignFolderIsLeftAlone(t *testing.T) {
	t.Parallel()
	files := vfs.NewMem()
	for _, dir := range []string{"/data/lost+found", "/data/.snapshots", "/data/log"} {
		if err := files.MkdirAll(dir, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	_, err := embedded.Open(embedded.Options{FS: files, Dir: "/data"})
	wantRefusal(t, err, embedded.ErrForeign)
	if names, err := files.List("/data"); len(names) != 3 || errors.Join(err, files.Remove("/data/log")) != nil {
		t.Fatalf("the folder has %q, %v", names, err)
	}
	newRig(t, files, "/data")
}

func TestChangedFolderIsRefused(t *testing.T) {
	t.Parallel()
	format := func(text string) func(*rig) {
		return func(r *rig) { r.rewrite(r.path("FORMAT"), func([]byte) []byte { return []byte(text) }) }
	}
	remove := func(dir, part string) func(*rig) {
		return func(r *rig) {
			for _, path := range r.find(dir, part) {
				r.must(r.files.RemoveAll(path))
			}
		}
	}
	for name, c := range map[string]struct {
		change func(*rig)
		want   error
	}{
		"a newer format":      {format("weir data format 2\n"), embedded.ErrNewerFormat},
		"a garbled format":    {format(""), storage.ErrCorrupt},
		"no format":           {remove("", "FORMAT"), embedded.ErrForeign},
		"no log folder":       {remove("", "log"), storage.ErrCorrupt},
		"no table folder":     {remove("", "table"), storage.ErrCorrupt},
		"no mailboxes folder": {remove("", "mailboxes"), storage.ErrCorrupt},
		"an emptied log":      {remove("log", ""), storage.ErrCorrupt},
		"a missing log":       {remove("log", "messages"), storage.ErrCorrupt},
		"no segments":         {remove(partitionDir, ""), storage.ErrCorrupt},
		"an emptied table":    {remove("table", ""), storage.ErrCorrupt},
		"a missing sst":       {remove("table", ".sst"), storage.ErrCorrupt},
		"a missing manifest":  {remove("table", "MANIFEST-"), storage.ErrCorrupt},
		"a damaged manifest":  {func(r *rig) { r.damage(r.find("table", "MANIFEST-"), []byte("leveldb")) }, storage.ErrCorrupt},
		"a damaged edit":      {func(r *rig) { r.damage(r.find("table", "MANIFEST-"), []byte("first")) }, storage.ErrCorrupt},
	} {
		t.Run(name, func(t *testing.T) {
			r := inMemory(t)
			r.partition()
			for _, key := range []string{"first", "second"} {
				r.reopen()
				r.must(r.set(t.Context(), key, []byte("value")))
			}
			r.close()
			c.change(r)
			err := r.tryOpen()
			if err == nil {
				_, err = r.Seams.Log.Open(t.Context(), "messages", 1)
			}
			wantRefusal(t, err, c.want)
		})
	}
}

func TestPowerCutAtAnyStepOfTheFirstStart(t *testing.T) {
	t.Parallel()
	r := inMemory(t)
	r.close()
	r.files = vfs.NewCrashableMem()
	var mu sync.Mutex
	var cuts []vfs.FS
	options := r.options
	options.FS = errorfs.Wrap(r.files, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData {
			mu.Lock()
			defer mu.Unlock()
			cuts = append(cuts, r.afterPowerCut(50))
		}
		return nil
	}))
	first, err := embedded.Open(options)
	r.must(err)
	_, err = first.Seams().Log.Open(t.Context(), "messages", 1)
	r.must(errors.Join(err, first.Close()))
	for _, r.files = range cuts {
		r.open()
		r.appendEach([]byte("record"))
		r.close()
	}
}

func TestEveryCallFailsAfterClose(t *testing.T) {
	t.Parallel()
	r := inMemory(t)
	ctx, p, closed := t.Context(), r.partition(), r.storage
	waiting := make(chan error)
	go func() {
		_, _, err := p.Read(ctx, 1<<40, 1)
		waiting <- err
	}()
	r.close()
	_, appendErr := p.Append(ctx, [][]byte{{1}})
	_, openErr := r.Seams.Log.Open(ctx, "other", 1)
	_, getErr := r.Table.Get(ctx, storage.Sessions, "key")
	_, listErr := r.Store.List(ctx)
	errs := []error{<-waiting, appendErr, openErr, getErr, listErr, p.Trim(ctx, 1), r.set(ctx, "key", nil), r.Store.Sync(ctx), r.Store.Save(ctx, nil, false)}
	if slices.Contains(errs, nil) {
		t.Fatalf("got %v", errs)
	}
	r.must(closed.Close())
}
