package embedded

import (
	"bytes"
	"errors"
	"log/slog"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage/embedded/archive"
	"github.com/weirmq/weir/core/internal/storage/embedded/disk"
	"github.com/weirmq/weir/core/internal/storage/embedded/seglog"
)

// A block that passes its checksum puts nothing outside the folder, and a folder
// gets a format file only if the restore succeeds.
func FuzzRestore(f *testing.F) {
	source := vfs.NewMem()
	log, err := seglog.Open(seglog.Options{FS: source, Dir: "/log", Create: true, SegmentSize: 64 << 10, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		f.Fatal(err)
	}
	_, openErr := log.Open(f.Context(), "a", 1)
	catalog, readErr := disk.ReadFile(source, "/log/CATALOG")
	segments, listErr := source.List("/log/a/0")
	if err := errors.Join(openErr, readErr, listErr, log.Close()); err != nil {
		f.Fatal(err)
	}
	pair := pack.Bytes(pack.Bytes(nil, "key"), "value")
	kinds := []archive.Kind{archive.Format, archive.File, archive.Data, archive.File, archive.Table, archive.Mailboxes}
	sound := [][]byte{formatText(), []byte("CATALOG"), catalog, []byte("a/0/" + slices.Min(segments)), pair, pair}
	for i, block := range sound {
		f.Add(uint8(i), block)
	}
	f.Fuzz(func(t *testing.T, index uint8, block []byte) {
		blocks, backup, files := slices.Clone(sound), &bytes.Buffer{}, vfs.NewMem()
		blocks[int(index)%len(blocks)] = block
		writeErr := archive.Write(backup, func(add func(archive.Kind, []byte) error) (err error) {
			for i, kind := range kinds {
				err = errors.Join(err, add(kind, blocks[i]))
			}
			return err
		})
		data, err := makeFolder(files, "/data")
		if err = errors.Join(writeErr, err); err != nil {
			t.Fatal(err)
		}
		refusal := data.fill(t.Context(), backup)
		if refusal != nil && slices.EqualFunc(blocks, sound, bytes.Equal) {
			t.Errorf("a sound backup is refused: %v", refusal)
		}
		if format, _ := disk.ReadFile(files, data.path(formatName)); (parseFormat(format) > 0) != (refusal == nil) {
			t.Errorf("it leaves the format %q, %v", format, refusal)
		}
		if names, err := files.List("/"); err != nil || len(names) != 1 {
			t.Errorf("it leaves %q, %v", names, err)
		}
	})
}
