package kv

import (
	"context"
	"errors"

	"github.com/cockroachdb/pebble/v2"
)

// maxBatch is well below the size at which Pebble panics.
const maxBatch = 1<<31 - 1<<20

var errBatchTooLarge = errors.New("one write holds more than 2 GiB")

// Batch is changes that apply together. It copies what it is given.
type Batch struct {
	// Durable makes Update wait until this and all earlier batches are on disk.
	Durable bool
	// Applied, if set, runs once the changes are visible and before the next
	// update starts, even if Update has returned by then.
	Applied func()

	pebble  *pebble.Batch
	load    *Load
	garbage int64
	err     error
}

// Set gives a key a value.
func (b *Batch) Set(key, value []byte) {
	if b.fits(len(key) + len(value)) {
		b.err = b.pebble.Set(key, value, nil)
	}
}

// Delete removes a key.
func (b *Batch) Delete(key []byte) {
	if b.fits(len(key)) {
		b.err = b.pebble.Delete(key, nil)
	}
}

// DeleteRange removes the keys from start up to end.
func (b *Batch) DeleteRange(start, end []byte) {
	if b.fits(len(start) + len(end)) {
		b.err = b.pebble.DeleteRange(start, end, nil)
	}
}

// Frees notes about how many stored bytes the batch makes useless.
func (b *Batch) Frees(bytes int64) { b.garbage += bytes }

// Len returns the batch's size in bytes.
func (b *Batch) Len() int {
	if b.load != nil {
		return b.pebble.Len() + b.load.Size
	}
	return b.pebble.Len()
}

func (b *Batch) fits(size int) bool {
	if b.err == nil && size > maxBatch-b.Len() {
		b.err = errBatchTooLarge
	}
	return b.err == nil
}

// Update applies the batch that build fills. Updates take turns, so build sees
// every earlier one, and one whose caller gave up cannot overtake a later one.
// The wait for the disk is outside the turn, so concurrent callers share a sync.
func (db *DB) Update(ctx context.Context, build func(*Batch) error) error {
	if err := db.takeTurn(ctx); err != nil {
		return err
	}
	batch := &Batch{pebble: db.pebble.NewBatch()}
	err := build(batch)
	batch.Durable = batch.Durable && !db.scratch
	if err == nil && batch.err == nil && batch.pebble.Empty() && batch.Durable && db.synced.Load() < db.applied.Load() {
		batch.err = batch.pebble.LogData(nil, nil) // Pebble skips the sync of an empty batch
	}
	if err == nil {
		err = db.explain(batch.err)
	}
	if err == nil && !batch.pebble.Empty() {
		return db.detached(ctx, func() error { return db.explain(db.commit(batch)) })
	}
	if err == nil && batch.Applied != nil {
		batch.Applied()
	}
	<-db.turn
	db.users.Done()
	return errors.Join(err, batch.pebble.Close())
}

func (db *DB) takeTurn(ctx context.Context) error {
	if err := db.enter(ctx); err != nil {
		return err
	}
	select {
	case db.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
	case <-db.guard.closing.Done():
	}
	db.users.Done()
	return db.Err(ctx)
}

// commit ends the turn that Update began.
func (db *DB) commit(batch *Batch) (err error) {
	defer db.users.Done()
	if batch.load != nil {
		err = db.ingest(batch)
	}
	switch {
	case err != nil:
	case batch.Durable:
		err = db.pebble.ApplyNoSyncWait(batch.pebble, pebble.Sync)
	default:
		err = db.pebble.Apply(batch.pebble, pebble.NoSync)
	}
	if err == nil && batch.Applied != nil {
		batch.Applied()
	}
	number := db.applied.Add(1)
	<-db.turn
	if err != nil {
		return err
	}
	db.Discard(batch.garbage)
	if batch.Durable {
		if err := batch.pebble.SyncWait(); err != nil {
			return err
		}
		for seen := db.synced.Load(); seen < number && !db.synced.CompareAndSwap(seen, number); {
			seen = db.synced.Load()
		}
	}
	return batch.pebble.Close()
}
