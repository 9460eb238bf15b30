package embedded_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded"
	"github.com/weirmq/weir/core/internal/storage/embedded/archive"
)

func (r *rig) beginBackup() io.ReadCloser {
	backup, err := r.storage.Backup(r.Context())
	r.must(err)
	r.Cleanup(func() { backup.Close() })
	return backup
}

func (r *rig) restored(backup io.Reader) *rig {
	dir := r.TempDir()
	r.must(embedded.Restore(r.Context(), dir, backup))
	return newRig(r.TB, vfs.Default, dir)
}

func (r *rig) backedUpLog() storage.Partition {
	partitions, err := r.Seams.Log.Open(r.Context(), "messages", 1)
	r.must(err)
	return partitions[0]
}

func TestBackupIsUntouchedByWhatFollowsIt(t *testing.T) {
	t.Parallel()
	r, mailbox, bodies := onDisk(t), mailboxOf(1, storage.Device), noises(10, segmentSize/2)
	log, ctx := r.backedUpLog(), t.Context()
	write := func(value string) (end uint64) {
		for range 10 {
			var err error
			end, err = log.Append(ctx, [][]byte{bytes.Repeat([]byte(value), segmentSize/2)})
			r.must(err)
		}
		r.must(r.Table.Write(ctx, []storage.Change{{Space: storage.Retained, Key: "k", Value: []byte(value)}}))
		return end
	}
	end := write("a")
	r.add(0, bodies, mailbox)
	r.sync()
	backup := r.beginBackup()
	r.must(log.Trim(ctx, end))
	write("b") // into the trimmed files, if they were reused
	r.must(r.Store.Delete(ctx, mailbox))
	r.sync()

	twin := r.restored(backup)
	twin.wantBodies(mailbox, bodies)
	if value, err := twin.Table.Get(ctx, storage.Retained, "k"); string(value) != "a" {
		t.Errorf("the table has %q, %v", value, err)
	}
	records, _, err := twin.backedUpLog().Read(ctx, end-10, 1)
	for twin.must(err); len(records) < 10; twin.must(err) {
		var more []storage.Record
		more, _, err = twin.backedUpLog().Read(ctx, records[len(records)-1].Offset+1, 1)
		records = append(records, more...)
	}
	if slices.ContainsFunc(records, func(record storage.Record) bool { return record.Data[0] != 'a' }) {
		t.Error("the log has later records")
	}
}

func TestBackupCutsTheLogAndTheTableAtOneMoment(t *testing.T) {
	t.Parallel()
	r := inMemory(t)
	log := r.backedUpLog()
	ctx, stop := context.WithCancel(t.Context())
	steps := make(chan struct{})
	go func() {
		defer close(steps)
		for ctx.Err() == nil {
			if end, err := log.Append(ctx, [][]byte{{1}}); err == nil {
				_ = r.Table.Write(ctx, []storage.Change{{Space: storage.Cursors, Key: "end", Value: fmt.Append(nil, end)}})
			}
			select {
			case steps <- struct{}{}:
			default:
			}
		}
	}()
	var backups []io.Reader
	for range 5 {
		<-steps
		backups = append(backups, r.beginBackup())
	}
	stop()
	for _, backup := range backups {
		twin := r.restored(backup)
		noted, err := twin.Table.Get(t.Context(), storage.Cursors, "end")
		twin.must(err)
		cursor, _ := strconv.ParseUint(string(noted), 10, 64)
		end, err := twin.backedUpLog().End(t.Context())
		if end -= 1 << 20; err != nil || end != cursor && end != cursor+1 { // a start jumps
			t.Errorf("the log ends at %d and the table says %d: %v", end, cursor, err)
		}
	}
}

func TestBackupBegunDuringALargeAdditionHasAllOfIt(t *testing.T) {
	t.Parallel()
	r, mailbox := inMemory(t), mailboxOf(1, storage.Device)
	var (
		backup io.ReadCloser
		begun  <-chan error
		once   sync.Once
	)
	r.faults.set(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpCreate && strings.HasSuffix(op.Path, "incoming.tmp") {
			once.Do(func() {
				begun = start(func() (err error) {
					backup, err = r.storage.Backup(t.Context())
					return err
				})
			})
		}
		return nil
	})
	r.add(0, bulk, mailbox)
	if r.sync(); begun == nil {
		t.Fatal("no table file was written")
	}
	r.must(<-begun)
	defer backup.Close()
	r.must(r.Store.Delete(t.Context(), mailbox))
	r.sync()
	r.restored(backup).wantBodies(mailbox, bulk)
}

func TestUnreadBackupDoesNotHoldUpAStop(t *testing.T) {
	t.Parallel()
	r := inMemory(t)
	backup := r.beginBackup()
	r.close()
	if err := embedded.Verify(backup); err == nil {
		t.Error("the backup passes for whole")
	}
}

func TestRestoreRefusesABadBackupAndLeavesNothing(t *testing.T) {
	t.Parallel()
	r := inMemory(t)
	r.backedUpLog()
	good, err := io.ReadAll(r.beginBackup())
	r.must(err)
	for at := range good {
		damaged := slices.Clone(good)
		damaged[at] ^= 1
		if embedded.Verify(bytes.NewReader(good[:at])) == nil || embedded.Verify(bytes.NewReader(damaged)) == nil {
			t.Fatalf("a cut or a change at byte %d goes unnoticed", at)
		}
	}

	made := func(format, path string, failure error) []byte {
		var backup bytes.Buffer
		_ = archive.Write(&backup, func(add func(archive.Kind, []byte) error) error {
			return errors.Join(add(archive.Format, []byte("weir data format "+format+"\n")), add(archive.File, []byte(path)), add(archive.Data, []byte("{}")), failure)
		})
		return backup.Bytes()
	}
	var emptyKey bytes.Buffer
	r.must(archive.Write(&emptyKey, func(add func(archive.Kind, []byte) error) error {
		return errors.Join(add(archive.Format, []byte("weir data format 1\n")), add(archive.Mailboxes, []byte{0, 0}))
	}))
	parent := t.TempDir()
	for name, c := range map[string]struct {
		backup []byte
		want   error
	}{
		"cut":            {good[:len(good)-9], archive.ErrTruncated},
		"failed":         {made("1", "CATALOG", io.ErrNoProgress), archive.ErrTruncated},
		"changed":        {slices.Concat(good[:2000], []byte{1}, good[2001:]), archive.ErrDamaged},
		"twice":          {slices.Concat(good, good), archive.ErrDamaged},
		"newer":          {bytes.Replace(good, []byte("backup format 1"), []byte("backup format 2"), 1), archive.ErrNewer},
		"newer data":     {made("2", "CATALOG", nil), archive.ErrNewer},
		"other":          {[]byte("hello"), archive.ErrForeign},
		"an empty key":   {emptyKey.Bytes(), archive.ErrDamaged},
		"a path upwards": {made("1", "../../../CATALOG", nil), archive.ErrDamaged},
		"a whole path":   {made("1", filepath.Join(parent, "CATALOG"), nil), archive.ErrDamaged},
		"no catalog":     {made("1", "a/0/000000000000000-0000000000000000.seg", nil), archive.ErrDamaged},
	} {
		err := embedded.Restore(t.Context(), filepath.Join(parent, "new", "data"), bytes.NewReader(c.backup))
		if left, _ := os.ReadDir(parent); !errors.Is(err, c.want) || len(left) > 0 {
			t.Fatalf("%s: got %v, and %v is left", name, err, left)
		}
	}
}
