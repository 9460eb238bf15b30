package embedded_test

import (
	"bytes"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded/archive"
	"github.com/weirmq/weir/internal/testrig/compat"
)

func TestTheNewestFixtureHasThisBuildsFormat(t *testing.T) {
	if newest := slices.Max(compat.Formats(t)); newest != storage.Format {
		t.Errorf("this build writes format %d, and the newest fixture has %d: run `make fixtures`", storage.Format, newest)
	}
}

// fillWithOneOfEach writes every kind of key, and every kind of entry in a chunk.
func fillWithOneOfEach(r *rig) {
	ctx := r.Context()
	log, err := r.Seams.Log.Open(ctx, "log", 1)
	r.must(err)
	_, err = log[0].Append(ctx, [][]byte{[]byte("first"), []byte("second")})
	r.must(err)
	r.must(r.Table.Write(ctx, []storage.Change{{Space: storage.Retained, Key: "key", Value: []byte("value")}}))

	device, stream := storage.Mailbox{ID: storage.MailboxID{1}}, storage.Mailbox{ID: storage.MailboxID{2}, Kind: storage.Stream}
	shared := bytes.Repeat([]byte("s"), 256)
	r.must(r.Store.Append(ctx, 3, time.UnixMilli(4), []storage.Addition{
		{Mailbox: device, Entries: []storage.Entry{{Position: 5, Tag: "a", Body: []byte("taken")}, {Position: 6, Tag: "a", Body: shared}}},
		{Mailbox: stream, Entries: []storage.Entry{{Position: 6, Tag: "a", Body: shared}}},
	}))
	r.must(r.Store.Append(ctx, 3, time.UnixMilli(1_000_000), []storage.Addition{
		{Mailbox: device, Entries: []storage.Entry{{Position: 7, Tag: "ab", Body: []byte("waits first")}, {Position: 8, Tag: "ab", Body: []byte("waits second")}}},
	}))
	r.must(r.Store.Save(ctx, []storage.Progress{{
		Mailbox: device, Next: 2, Keep: []uint64{1, storage.FirstHeld}, State: []byte("state"),
		Hold: []storage.Entry{{Seq: storage.FirstHeld, Tag: "h", Body: []byte("held")}},
	}}, false))
	r.must(r.Store.Sync(ctx))
}

// A backup shows all of a folder but for Pebble's own files. What is random is blanked.
func TestPromisedEncodings(t *testing.T) {
	r := inMemory(t)
	fillWithOneOfEach(r)
	r.reopen()
	backup, err := r.storage.Backup(t.Context())
	r.must(err)
	defer backup.Close()
	var file string
	r.must(archive.Read(backup, func(kind archive.Kind, block []byte) error {
		switch kind {
		case archive.Format:
			compat.Encoding(t, "folder's FORMAT", block)
		case archive.File:
			file = regexp.MustCompile(`-[0-9a-f]{16}\.`).ReplaceAllString(string(block), "-SALT.")
		case archive.Data:
			for number, frame := range slices.Collect(slices.Chunk(block, page)) {
				if path.Ext(file) == ".seg" {
					clear(frame[:4+8])
				}
				compat.Encoding(t, fmt.Sprintf("folder's log/%s, page %d", file, number), bytes.TrimRight(frame, "\x00"))
			}
		default:
			for pairs := pack.Read(block); pairs.More(); {
				key, value := pairs.Bytes(), pairs.Bytes()
				if key[0] == 'h' {
					clear(value[:8])
				}
				compat.Encoding(t, fmt.Sprintf("folder's database %c, key %x", kind, key), value)
			}
		}
		return nil
	}))
	for _, database := range []string{"table", "mailboxes"} {
		marker := r.find(database, "marker.format-version")[0]
		compat.Encoding(t, "folder's Pebble format in "+database, strings.TrimPrefix(path.Ext(marker), "."))
	}

	var container bytes.Buffer
	r.must(archive.Write(&container, func(add func(archive.Kind, []byte) error) error { return add(archive.File, []byte("name")) }))
	compat.Encoding(t, "backup", container.Bytes())
}
