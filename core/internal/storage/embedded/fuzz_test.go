package embedded_test

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded/archive"
	"github.com/weirmq/weir/core/internal/storage/embedded/disk"
	"github.com/weirmq/weir/core/internal/storage/embedded/kv"
	"github.com/weirmq/weir/core/internal/storage/embedded/mailbox"
	"github.com/weirmq/weir/core/internal/storage/embedded/seglog"
	"github.com/weirmq/weir/internal/testrig/fuzzing"
)

var silent = slog.New(slog.DiscardHandler)

func need(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func damageOnly(t *testing.T, err error) {
	t.Helper()
	if err != nil && !errors.Is(err, storage.ErrCorrupt) {
		t.Fatalf("%v is not reported as damage", err)
	}
}

func putFile(t testing.TB, files vfs.FS, path string, data []byte) {
	t.Helper()
	need(t, disk.Stage(files, path, data))
	need(t, disk.Publish(files, path))
}

// An edited archive is refused or says the same, however its bytes arrive.
func FuzzArchive(f *testing.F) {
	f.Add([]byte("weir\xffpairs"), uint16(22), []byte("\xff\xff\xff\x7f"), uint8(0))
	f.Add([]byte{}, uint16(0), []byte{}, uint8(3))
	f.Fuzz(func(t *testing.T, content []byte, at uint16, patch []byte, piece uint8) {
		var file bytes.Buffer
		blocks := bytes.SplitN(content, []byte{0xff}, 3)
		need(t, archive.Write(&file, func(add func(archive.Kind, []byte) error) (err error) {
			for _, block := range blocks {
				err = errors.Join(err, add(archive.Data, block))
			}
			return err
		}))
		edited := bytes.Clone(file.Bytes())
		copy(edited[int(at)%len(edited):], patch)
		var got [][]byte
		var err error
		fuzzing.Frugal(t, len(edited), func() {
			got = nil
			err = archive.Read(fuzzing.InPieces(edited, piece), func(_ archive.Kind, block []byte) error {
				got = append(got, bytes.Clone(block))
				return nil
			})
		})
		if err == nil && !slices.EqualFunc(got, blocks, bytes.Equal) || err != nil && bytes.Equal(edited, file.Bytes()) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

// segmentFile is a closed log of one partition that has been given two appends.
func segmentFile(t testing.TB) (o seglog.Options, path string, content []byte) {
	o = seglog.Options{FS: vfs.NewCrashableMem(), Dir: "/log", Create: true, SegmentSize: segmentSize, Logger: silent}
	log, err := seglog.Open(o)
	need(t, err)
	partitions, err := log.Open(t.Context(), "a", 1)
	need(t, err)
	for range 2 {
		_, err = partitions[0].Append(t.Context(), [][]byte{[]byte("one"), []byte("two")})
		need(t, err)
	}
	need(t, log.Close())
	names, err := o.FS.List("/log/a/0")
	need(t, err)
	path = o.FS.PathJoin("/log/a/0", slices.Min(names))
	content, err = disk.ReadFile(o.FS, path)
	need(t, err)
	return o, path, content
}

// A frame starts with its checksum and its salt. Its base, span and length follow.
const afterSalt, spanAt, lengthAt, frameHeader = 12, 20, 24, 32

// readPatchedFrame overwrites a frame from its base on, and requires the log to
// stay in order and to take a further record.
func readPatchedFrame(t *testing.T, index int, patch []byte, sealed bool) {
	o, path, content := segmentFile(t)
	frame := content[index*page:]
	copy(frame[afterSalt:], patch)
	if end := frameHeader + int(binary.LittleEndian.Uint32(frame[lengthAt:])); sealed && end <= len(frame) {
		binary.LittleEndian.PutUint32(frame, crc32.Checksum(frame[4:end], crc32.MakeTable(crc32.Castagnoli)))
	}
	putFile(t, o.FS, path, content)
	log, err := seglog.Open(o)
	need(t, err)
	defer log.Close()
	partitions, err := log.Open(t.Context(), "a", 1)
	need(t, err)
	end, err := partitions[0].Append(t.Context(), [][]byte{[]byte("last")})
	need(t, err)
	var last storage.Record
	for from := uint64(0); from < end; {
		records, next, err := partitions[0].Read(t.Context(), from, 1<<20)
		if lost, ok := errors.AsType[*storage.LostError](err); ok {
			next, err = lost.Next, nil
		}
		if err != nil || next <= from {
			t.Fatalf("reading from %d leads to %d, %v", from, next, err)
		}
		for _, last = range records {
			if last.Offset < from || last.Offset >= next {
				t.Fatalf("offset %d is not from %d up to %d", last.Offset, from, next)
			}
			from = last.Offset + 1
		}
		from = next
	}
	if string(last.Data) != "last" {
		t.Errorf("the last record is %q", last.Data)
	}
}

func FuzzSegment(f *testing.F) {
	const frames = 4
	_, _, content := segmentFile(f)
	for i := range frames {
		f.Add(uint8(i), content[i*page:][afterSalt:frameHeader+8], true)
	}
	f.Fuzz(func(t *testing.T, index uint8, patch []byte, sealed bool) {
		readPatchedFrame(t, int(index%frames), patch, sealed)
	})
}

func TestAFrameThatContradictsItselfIsLost(t *testing.T) {
	_, _, content := segmentFile(t)
	shortSpan := binary.LittleEndian.AppendUint32(bytes.Clone(content[page:][afterSalt:spanAt]), 1)
	readPatchedFrame(t, 1, shortSpan, true)
	readPatchedFrame(t, 3, binary.LittleEndian.AppendUint64(nil, math.MaxUint64-5), true)
}

func FuzzCatalog(f *testing.F) {
	f.Add([]byte(`{"a":1}`))
	f.Fuzz(func(t *testing.T, catalog []byte) {
		o, _, _ := segmentFile(t)
		putFile(t, o.FS, "/log/CATALOG", catalog)
		log, err := seglog.Open(o)
		if damageOnly(t, err); err == nil {
			defer log.Close()
			_, err = log.Open(t.Context(), "a", 1)
			damageOnly(t, err)
		}
	})
}

func openQueue(files vfs.FS) (*kv.DB, error) {
	return kv.Open(kv.Options{FS: files, Dir: "/db", Create: true, Queue: true, Stalls: kv.NewStalls(silent), Logger: silent})
}

// storedMailbox has every kind of key: a header, a chunk, flights, a large body and totals.
type storedMailbox struct {
	db           *kv.DB
	keys, values [][]byte
}

func newStoredMailbox(t testing.TB) (m storedMailbox) {
	var err error
	m.db, err = openQueue(vfs.NewMem())
	need(t, err)
	t.Cleanup(func() { need(t, m.db.Close()) })
	store, err := mailbox.Open(m.db)
	need(t, err)
	addition := storage.Addition{Mailbox: mailboxOf(1, storage.Stream)}
	for i, body := range []string{"first", "first again", strings.Repeat("large", 20_000), "last"} {
		addition.Entries = append(addition.Entries, storage.Entry{Position: uint64(i + 1), Tag: fmt.Sprint("tag", i/2), Body: []byte(body)})
	}
	need(t, store.Append(t.Context(), 0, time.Unix(1, 0), []storage.Addition{addition}))
	need(t, store.Save(t.Context(), []storage.Progress{{Mailbox: addition.Mailbox, Next: 3, Keep: []uint64{1, 2}, State: []byte("state")}}, true))
	need(t, store.Sync(t.Context()))
	pairs, err := m.db.Iterate(t.Context(), nil, nil)
	need(t, err)
	defer pairs.Close()
	for ok := pairs.Seek(nil); ok; ok = pairs.Next() {
		if len(pairs.Value()) < page {
			m.keys, m.values = append(m.keys, bytes.Clone(pairs.Key())), append(m.values, bytes.Clone(pairs.Value()))
		}
	}
	return m
}

// readWith reads all of the mailbox while one of its keys has another value.
func (m storedMailbox) readWith(t *testing.T, index int, value []byte) error {
	need(t, m.db.Update(t.Context(), func(batch *kv.Batch) error {
		for i, key := range m.keys {
			batch.Set(key, m.values[i])
		}
		batch.Set(m.keys[index], value)
		return nil
	}))
	store, err := mailbox.Open(m.db)
	if err != nil {
		return err
	}
	box := mailboxOf(1, storage.Stream)
	_, listErr := store.List(t.Context())
	_, loadErr := store.Load(t.Context(), box, 1)
	entries, next, readErr := store.Read(t.Context(), box, 0, 100, 1<<20)
	for i, entry := range entries {
		if entry.Seq >= next || i > 0 && entry.Seq <= entries[i-1].Seq {
			t.Fatalf("entry %d has the Seq %d, and the next is %d", i, entry.Seq, next)
		}
	}
	return cmp.Or(listErr, loadErr, readErr)
}

func FuzzMailbox(f *testing.F) {
	m := newStoredMailbox(f)
	for i, value := range m.values {
		f.Add(uint8(i), value)
	}
	f.Fuzz(func(t *testing.T, index uint8, value []byte) {
		damageOnly(t, m.readWith(t, int(index)%len(m.keys), value))
	})
}

func TestAMailboxThatContradictsItselfIsRefused(t *testing.T) {
	m := newStoredMailbox(t)
	index := slices.IndexFunc(m.keys, func(key []byte) bool { return key[0] == 'h' })
	// Its life, kind, next and references; its first, head and end, each a Seq, an offset and a time; no marks or flights.
	for name, numbers := range map[string][]byte{
		"a negative size":        {1, 0, 0, 1, 1, 0, 1, 1, 0, 2, 0, 0, 0, 0},
		"entries beyond its end": {1, 0, 0, 1, 0, 0, 1, 0, 0, 2, 5, 0, 0, 0},
	} {
		if err := m.readWith(t, index, append([]byte("its life"), numbers...)); !errors.Is(err, storage.ErrCorrupt) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestAnEntryWhoseSeparateBodyHasNoIDIsRefused(t *testing.T) {
	m := newStoredMailbox(t)
	// The chunk's first Seq, offset and time; then a record of 3 bytes that are elsewhere.
	chunk := []byte{1, 0, 0, 3<<5 | 4, 0}
	if err := m.readWith(t, slices.IndexFunc(m.keys, func(key []byte) bool { return key[0] == 'c' }), chunk); !errors.Is(err, storage.ErrCorrupt) {
		t.Errorf("got %v", err)
	}
}

// crashedQueue is a database that has synced eight writes to its write-ahead log.
type crashedQueue struct {
	files *vfs.MemFS
	path  string
}

func newCrashedQueue(t testing.TB) crashedQueue {
	files := vfs.NewCrashableMem()
	db, err := openQueue(files)
	need(t, err)
	for i := range byte(8) {
		need(t, db.Update(t.Context(), func(batch *kv.Batch) error {
			batch.Set([]byte{i}, []byte("value"))
			batch.Durable = true
			return nil
		}))
	}
	crashed := files.CrashClone(vfs.CrashCloneCfg{})
	need(t, db.Close())
	names, err := crashed.List("/db")
	need(t, err)
	return crashedQueue{crashed, "/db/" + slices.Max(slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".log") }))}
}

// expectRefusal flips bits in the log's first half. Later damage may pass for a torn write.
func (q crashedQueue) expectRefusal(t *testing.T, at int, mask []byte) {
	files := q.files.CrashClone(vfs.CrashCloneCfg{})
	content, err := disk.ReadFile(files, q.path)
	need(t, err)
	if at+len(mask) > len(content)/2 {
		return
	}
	for i, bits := range mask {
		content[at+i] ^= max(bits, 1)
	}
	putFile(t, files, q.path, content)
	db, err := openQueue(files)
	if err == nil {
		need(t, db.Close())
	}
	if !errors.Is(err, storage.ErrCorrupt) {
		t.Errorf("damage to %d bytes at %d gives %v", len(mask), at, err)
	}
}

func FuzzWriteAheadLog(f *testing.F) {
	q := newCrashedQueue(f)
	f.Add(uint8(25), []byte("a whole stretch"))
	f.Fuzz(func(t *testing.T, at uint8, mask []byte) {
		// Damage to just a chunk's checksum and its length is what a torn write looks like.
		if len(mask) == 1 || len(mask) >= 8 {
			q.expectRefusal(t, int(at), mask)
		}
	})
}

func TestADamagedLengthHidesNoSyncedWrites(t *testing.T) {
	q := newCrashedQueue(t)
	q.expectRefusal(t, 4, []byte{0xff})
	q.expectRefusal(t, 5, []byte{0x40})
	q.expectRefusal(t, 0, bytes.Repeat([]byte{0xff}, 50))
}
