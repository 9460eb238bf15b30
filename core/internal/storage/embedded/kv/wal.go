package kv

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math/bits"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/wal"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded/disk"
)

// A write-ahead log is blocks of chunks. A chunk's header has a checksum, a
// length, a type, the log's number and how far the log had been synced.
const (
	walBlockSize  = 32 << 10
	walHeaderSize = 19
	checksumMask  = 0xa282ead8
)

// checkWAL refuses a newest write-ahead log with a bad chunk that had been
// synced. Pebble has such a check, but it looks only at later blocks and trusts
// offsets that its writer undercounts, so it takes most damage for a torn write.
func checkWAL(files vfs.FS, dir string) error {
	logs, err := wal.Scan(wal.Dir{FS: files, Dirname: dir})
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(logs) == 0 {
		return nil
	}
	if err != nil {
		return err
	}
	newest := logs[len(logs)-1]
	_, path := newest.SegmentLocation(0)
	data, err := disk.ReadFile(files, path)
	if err != nil {
		return err
	}
	if at, found := findSyncedDamage(data, uint32(newest.Num)); found {
		return fmt.Errorf("%w: %q has a bad record at byte %d", storage.ErrCorrupt, path, at)
	}
	return nil
}

// findSyncedDamage counts the synced offsets that good chunks give after a bad
// one. The sync that made the second may have been under way before the bad
// chunk was written, but the one that made the third was not.
func findSyncedDamage(data []byte, number uint32) (bad int, found bool) {
	bad = -1
	offsets, recycled := map[uint64]bool{}, endsAsOlderLog(data, number)
	for start := 0; start < len(data); start += walBlockSize {
		block := data[start:min(start+walBlockSize, len(data))]
		for at, inStep := 0, true; at+walHeaderSize <= len(block); {
			size := walHeaderSize + int(binary.LittleEndian.Uint16(block[at+4:]))
			good := at+size <= len(block) && isChunk(block[at:at+size], number)
			if !good && bad < 0 {
				bad = start + at
			}
			switch {
			case good && bad >= 0:
				offsets[binary.LittleEndian.Uint64(block[at+11:])] = true
			case !good && inStep && isOfLog(block[at:], number):
				// It is passed over whole, as a client's message in it may look like chunks.
				size = cmp.Or(sizeByChecksum(block[at:], number), size)
			case !good && inStep && at+size <= len(block) && isMisnumbered(block[at:at+size], number):
			case !good && recycled:
				// This may be the middle of an old message, and only a block starts with a chunk for sure.
				size = len(block)
			case !good:
				size = 1
			}
			at, inStep = at+size, good
		}
	}
	return bad, len(offsets) >= 3
}

// endsAsOlderLog reports whether the file has been used before, and still holds some of
// that. A closed log ends with a short header: no checksum, no length, and its number plus 1.
func endsAsOlderLog(data []byte, number uint32) bool {
	const trailerStart, trailerSize = "\x00\x00\x00\x00\x00\x00\x05", 11
	at := len(data) - trailerSize
	return at >= 0 && bytes.HasPrefix(data[at:], []byte(trailerStart)) && !isOfLog(data[at:], number+1)
}

// isMisnumbered finds a chunk whose log's number alone is damaged.
func isMisnumbered(chunk []byte, number uint32) bool {
	mended := bytes.Clone(chunk)
	binary.LittleEndian.PutUint32(mended[7:], number)
	return isChunk(mended, number)
}

// sizeByChecksum finds the end of a chunk whose length alone is damaged, or returns 0.
func sizeByChecksum(data []byte, number uint32) int {
	for size := walHeaderSize; size+walHeaderSize <= len(data); size++ {
		if isOfLog(data[size:], number) && isChunk(data[:size], number) {
			return size
		}
	}
	return 0
}

func isOfLog(chunk []byte, number uint32) bool {
	return binary.LittleEndian.Uint32(chunk[7:]) == number
}

func isChunk(chunk []byte, number uint32) bool {
	return isOfLog(chunk, number) &&
		binary.LittleEndian.Uint32(chunk) == bits.RotateLeft32(crc32.Checksum(chunk[6:], castagnoli), -15)+checksumMask
}
