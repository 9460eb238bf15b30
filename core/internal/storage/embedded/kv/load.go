package kv

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/pack"
)

const (
	// incomingName is the table file of a load, until Pebble has adopted it.
	incomingName = "incoming.tmp"
	// undoKey has the range of a load whose batch has yet to apply.
	undoKey = "\xffundo"
	// Deletes free nothing until the memtable is flushed, and Loads do not fill it.
	loadedPerFlush = 32 << 20
)

// Load is many keys that go straight into a table file of their own. They are
// written once, where a batch's pass through the write-ahead log, a flush and
// compactions. Unlike files of our own, they need no second path for reads,
// checksums, reclaiming and backups. Each Load costs a file and several syncs.
type Load struct {
	// The keys lie from Start up to End. That range must be empty, and the rest of
	// the batch must leave it alone. Readers may see it filled before the batch applies.
	Start, End []byte
	// Size is about the bytes of the values.
	Size int
	// All yields the keys in rising order. It may run twice, and after Update has returned.
	All iter.Seq2[[]byte, []byte]
}

// Load adds keys to a batch of a Queue. A crash keeps them only with the rest of it.
func (b *Batch) Load(load Load) {
	if !b.fits(load.Size) {
		return
	}
	if b.load != nil {
		b.err = b.copyIn(&load)
		return
	}
	b.load = &load
	b.Delete([]byte(undoKey))
}

func (b *Batch) copyIn(load *Load) error {
	for key, value := range load.All {
		if err := b.pebble.Set(key, value, nil); err != nil {
			return err
		}
	}
	return nil
}

// ingest puts a batch's Load in the database, or else in the batch, which waits
// out whatever is wrong with the disk.
func (db *DB) ingest(batch *Batch) error {
	load, path := batch.load, db.fs.PathJoin(db.dir, incomingName)
	if db.loaded += load.Size; db.loaded >= loadedPerFlush {
		db.loaded = 0
		if _, err := db.pebble.AsyncFlush(); err != nil {
			return err
		}
	}
	err := db.writeTable(path, load)
	if err == nil {
		err = db.pebble.Set([]byte(undoKey), pack.Bytes(pack.Bytes(nil, load.Start), load.End), pebble.Sync)
	}
	if err == nil {
		err = db.pebble.Ingest(context.Background(), []string{path})
	}
	if err == nil {
		return nil
	}
	db.log.Debug("could not ingest a table file", "error", err.Error())
	return errors.Join(db.fs.Remove(path), batch.copyIn(load))
}

func (db *DB) writeTable(path string, load *Load) error {
	file, err := db.fs.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	table := sstable.NewWriter(&tableFile{file: file, guard: db.guard, piece: make([]byte, 0, pieceSize)}, db.tableOptions)
	for key, value := range load.All {
		if err = table.Set(key, value); err != nil {
			break
		}
	}
	return errors.Join(err, table.Close())
}

// undoLoad removes what a crash has left of a Load without its batch.
func (db *DB) undoLoad() error {
	_ = db.fs.Remove(db.fs.PathJoin(db.dir, incomingName)) // it never fails
	value, closer, err := db.pebble.Get([]byte(undoKey))
	if errors.Is(err, pebble.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	defer closer.Close()
	r := pack.Read(value)
	start, end := r.Bytes(), r.Bytes()
	if err := r.Err(); err != nil {
		return fmt.Errorf("the range of an unfinished write: %w", err)
	}
	batch := db.pebble.NewBatch()
	defer batch.Close()
	if err := errors.Join(batch.DeleteRange(start, end, nil), batch.Delete([]byte(undoKey), nil)); err != nil {
		return err
	}
	return batch.Commit(pebble.Sync)
}
