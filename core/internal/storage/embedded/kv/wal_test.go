package kv

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"log/slog"
	"math/bits"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/wal"

	"github.com/weirmq/weir/core/internal/storage/embedded/disk"
)

// lookalikes is a message that has three chunks for each of the first logs.
func lookalikes() (message []byte) {
	const wholeRecord = 9
	for number := range uint32(64) {
		for synced := range uint64(3) {
			checked := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32([]byte{wholeRecord}, number), synced)
			message = binary.LittleEndian.AppendUint32(message, bits.RotateLeft32(crc32.Checksum(checked, castagnoli), -15)+checksumMask)
			message = append(append(message, 0, 0), checked...)
		}
	}
	return message
}

func need(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openIn(files vfs.FS, create bool) (*DB, error) {
	log := slog.New(slog.DiscardHandler)
	return Open(Options{FS: files, Dir: "/db", Create: create, Stalls: NewStalls(log), Logger: log})
}

// recycle returns what a crash and a stop leave of a database whose newest log has
// eight short writes, and behind them the remains of an older log's messages.
func recycle(t *testing.T, copies int) (crashed, stopped *vfs.MemFS) {
	t.Helper()
	files := vfs.NewCrashableMem()
	db, err := openIn(files, true)
	need(t, err)
	write := func(value []byte) {
		need(t, db.Update(t.Context(), func(batch *Batch) error {
			batch.Set([]byte("key"), value)
			batch.Durable = true
			return nil
		}))
	}
	for range 4 {
		write(bytes.Repeat(lookalikes(), copies))
		need(t, db.pebble.Flush())
		db.pebble.TestOnlyWaitForCleaning()
	}
	for range 8 {
		write([]byte("value"))
	}
	crashed = files.CrashClone(vfs.CrashCloneCfg{})
	need(t, db.Close())
	return crashed, files
}

func TestMessagesLeftInARecycledLogRefuseNoStart(t *testing.T) {
	for _, copies := range []int{1, 30} { // within one block, and over several
		crashed, stopped := recycle(t, copies)
		for _, files := range []vfs.FS{crashed, stopped} {
			db, err := openIn(files, false)
			need(t, err)
			need(t, db.Close())
		}
	}
}

func TestDamageIsFoundInARecycledLog(t *testing.T) {
	files, _ := recycle(t, 30)
	logs, err := wal.Scan(wal.Dir{FS: files, Dirname: "/db"})
	need(t, err)
	newest := logs[len(logs)-1]
	_, path := newest.SegmentLocation(0)
	data, err := disk.ReadFile(files, path)
	need(t, err)
	if !endsAsOlderLog(data, uint32(newest.Num)) {
		t.Fatal("the log is not a recycled one")
	}
	for at := range 2 * walHeaderSize {
		data[at] ^= 0x40
		if _, found := findSyncedDamage(data, uint32(newest.Num)); !found {
			t.Errorf("damage to byte %d passes for a torn write", at)
		}
		data[at] ^= 0x40
	}
}
