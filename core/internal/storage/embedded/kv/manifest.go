package kv

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/record"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded/disk"
)

// checkManifest refuses a manifest with a good record after a bad one. Pebble
// would take the bad one for the end, and delete every table listed after it.
func checkManifest(files vfs.FS, dir string) error {
	description, err := pebble.Peek(dir, files)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !description.Exists {
		return nil
	}
	if err != nil {
		return err
	}
	data, err := disk.ReadFile(files, description.ManifestFilename)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: %w", storage.ErrCorrupt, err)
	}
	if err != nil {
		return err
	}
	if at, found := findBadRecord(data); found {
		return fmt.Errorf("%w: %q has a bad record at byte %d", storage.ErrCorrupt, description.ManifestFilename, at)
	}
	return nil
}

// findBadRecord finds only one that a good one follows, as the last may be torn.
func findBadRecord(manifest []byte) (at int, found bool) {
	at = goodPrefix(manifest)
	for next := at + 1; next < len(manifest) && !found; next++ {
		found = startsWithRecord(manifest[next:])
	}
	return at, found
}

// goodPrefix returns how many bytes of data are whole records.
func goodPrefix(data []byte) (length int) {
	records := record.NewReader(bytes.NewReader(data), 0)
	for {
		next, err := records.Next()
		if err == nil {
			_, err = io.Copy(io.Discard, next)
		}
		if err != nil {
			return length
		}
		length = int(records.Offset())
	}
}

// startsWithRecord looks for a record in one piece: a checksum, a length, the
// type 1 and the contents.
func startsWithRecord(data []byte) bool {
	const headerSize = 7
	if len(data) < headerSize || data[6] != 1 {
		return false
	}
	size := headerSize + int(binary.LittleEndian.Uint16(data[4:]))
	return size <= len(data) && goodPrefix(data[:size]) > 0
}
