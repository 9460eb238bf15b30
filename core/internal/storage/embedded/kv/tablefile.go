package kv

import (
	"errors"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// pieceSize is how much of a tableFile is written at a time.
const pieceSize = 512 << 10

// tableFile writes a Load's table. It sends each piece to the disk at once, so
// that the log's syncs do not queue behind the whole. It then takes the piece out
// of the page cache, as filling ever new pages costs more than all the rest.
type tableFile struct {
	file    vfs.File
	guard   *guard
	piece   []byte
	written int64
}

func (t *tableFile) Write(data []byte) error {
	for len(data) > 0 {
		n := min(len(data), pieceSize-len(t.piece))
		t.piece, data = append(t.piece, data[:n]...), data[n:]
		if len(t.piece) == pieceSize {
			if err := t.writePiece(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *tableFile) writePiece() error {
	earlier := t.written
	if _, err := t.file.Write(t.piece); err != nil {
		return err
	}
	t.written, t.piece = t.written+int64(len(t.piece)), t.piece[:0]
	// On ext4 this waits for the earlier pieces only, and elsewhere it is a full sync.
	// The newest must stay in the cache, from where a failed sync is made good.
	if _, err := t.file.SyncTo(t.written); err != nil || earlier == 0 {
		return err
	}
	return t.guard.try(func() error {
		uncache(t.file, earlier)
		return nil
	})
}

func (t *tableFile) Finish() error {
	return errors.Join(t.writePiece(), t.file.Sync(), t.file.Close())
}

func (t *tableFile) Abort() { _ = t.file.Close() } // the file is removed
