// Package kv is Pebble made safe to embed: a full disk makes writers wait
// instead of ending the process, every call returns when its context ends,
// damage is a storage.ErrCorrupt, and deleted data gives its space back.
package kv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded/disk"
)

const memTableSize = 4 << 20

// Options say where a database lives and what it is used for.
type Options struct {
	FS  vfs.FS
	Dir string
	// Create allows the database to be missing.
	Create bool
	// Queue tunes for data that is read once and in order, not looked up, and
	// allows Loads. Keys that start with 0xFF are then taken.
	Queue bool
	// Cuts are keys, in rising order, that no table file spans.
	Cuts [][]byte
	// Scratch is for data that is never opened again: no batch is Durable.
	Scratch bool
	Stalls  *Stalls
	// Reserve is drawn on before a write waits for a full disk.
	Reserve *disk.Reserve
	Logger  *slog.Logger
}

// DB is one Pebble database. The caller must hold a lock on its folder.
type DB struct {
	pebble *pebble.DB
	dir    string
	guard  *guard
	log    *slog.Logger

	scratch bool
	// fs and tableOptions are for the table files of Loads.
	fs           vfs.FS
	tableOptions sstable.WriterOptions

	// Pebble panics if it is closed while in use, so Close waits for users.
	entry sync.RWMutex
	users sync.WaitGroup

	// turn is held from the start of an update until it is visible.
	turn chan struct{}
	// loaded belongs to the turn. It is the size of the Loads since one caused a flush.
	loaded int
	// applied numbers the updates, and synced is the last one known durable.
	applied, synced atomic.Uint64

	garbage   atomic.Int64
	discarded chan struct{}
}

// Open opens a database. Unlike later calls, it fails if the disk is full and the
// Reserve is spent.
func Open(o Options) (*DB, error) {
	db := &DB{
		dir:       o.Dir,
		scratch:   o.Scratch,
		guard:     newGuard(o),
		log:       o.Logger.With("database", o.Dir),
		turn:      make(chan struct{}, 1),
		discarded: make(chan struct{}, 1),
	}
	if err := cmp.Or(checkManifest(o.FS, o.Dir), checkWAL(o.FS, o.Dir)); err != nil {
		return nil, db.explain(err)
	}
	err := db.detached(context.Background(), func() (err error) {
		options := db.pebbleOptions(o)
		if db.pebble, err = pebble.Open(o.Dir, options); err != nil {
			return err
		}
		if o.Queue {
			options.EnsureDefaults()
			db.fs, db.tableOptions = options.FS, options.MakeWriterOptions(0, db.pebble.TableFormat())
			err = db.undoLoad()
		}
		if err != nil || !o.Create || o.Scratch {
			return err
		}
		// A new database begins its first write-ahead log in the oldest format.
		return db.pebble.Flush()
	})
	if err != nil {
		db.guard.abandon(err)
		if errors.Is(err, pebble.ErrDBDoesNotExist) || errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("%q lacks files: %w: %w", o.Dir, storage.ErrCorrupt, err)
		}
		return nil, db.explain(err)
	}
	db.guard.open.Store(true)
	db.users.Go(db.reclaim)
	return db, nil
}

func (db *DB) pebbleOptions(o Options) *pebble.Options {
	events := &events{log: db.log, guard: db.guard}
	options := &pebble.Options{
		FS:               patientFS{FS: o.FS, guard: db.guard},
		ErrorIfNotExists: !o.Create,
		DisableWAL:       o.Scratch,
		// The first format that tells a damaged write-ahead log from a torn one
		// and has a checksum over every part of a table.
		FormatMajorVersion:          pebble.FormatTableFormatV6,
		CacheSize:                   16 << 20,
		MemTableSize:                memTableSize,
		MemTableStopWritesThreshold: 4,
		MaxOpenFiles:                74, // Pebble's minimum: 64 tables
		MaxManifestFileSize:         1 << 20,
		Logger:                      events,
		EventListener:               &pebble.EventListener{BackgroundError: events.failed, DataCorruption: events.damaged},
	}
	options.Experimental.ReadSamplingMultiplier = -1 // reads never cause writes
	options.Experimental.FileCacheShards = 1
	if len(o.Cuts) > 0 {
		options.Experimental.SpanPolicyFunc = func(start []byte) (_ pebble.SpanPolicy, end []byte, _ error) {
			if i := slices.IndexFunc(o.Cuts, func(cut []byte) bool { return bytes.Compare(cut, start) > 0 }); i >= 0 {
				end = o.Cuts[i]
			}
			return pebble.SpanPolicy{}, end, nil
		}
	}
	if o.Queue {
		options.Levels[0].Compression = func() *sstable.CompressionProfile { return sstable.NoCompression }
	} else {
		options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	}
	return options
}

// Close closes the database. If that takes a write which fails, it leaves the
// files as a crash would, and returns why.
func (db *DB) Close() error {
	db.entry.Lock()
	db.guard.beginClosing()
	db.entry.Unlock()
	err := db.detached(context.Background(), func() error {
		db.users.Wait()
		var err error
		if db.applied.Load() > 0 && !db.scratch {
			// Damage at the end of a write-ahead log passes for a torn write.
			// In a table it cannot.
			err = db.pebble.Flush()
		}
		return errors.Join(err, db.pebble.Close())
	})
	db.guard.abandon(disk.ErrClosed)
	return db.explain(err)
}

// Err returns why a call with this context cannot go on, if it cannot.
func (db *DB) Err(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if db.guard.closing.Err() != nil {
		return context.Cause(db.guard.closing)
	}
	return nil
}

// enter admits a user, who must call db.users.Done.
func (db *DB) enter(ctx context.Context) error {
	db.entry.RLock()
	defer db.entry.RUnlock()
	if err := db.Err(ctx); err != nil {
		return err
	}
	db.users.Add(1)
	return nil
}

// detached runs work that may never return, and waits as long as that is useful.
func (db *DB) detached(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-db.guard.dead.Done():
		return context.Cause(db.guard.dead)
	}
}

// explain names the database in an error, and marks damage as such.
func (db *DB) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case pebble.IsCorruptionError(err):
		return fmt.Errorf("%q: %w: %w", db.dir, storage.ErrCorrupt, err)
	default:
		return fmt.Errorf("%q: %w", db.dir, err)
	}
}
