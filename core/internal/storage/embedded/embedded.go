// Package embedded keeps one node's Log, Table and Store in a folder on its
// own disk. docs/storage.md describes the files.
package embedded

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded/disk"
	"github.com/weirmq/weir/core/internal/storage/embedded/kv"
	"github.com/weirmq/weir/core/internal/storage/embedded/mailbox"
	"github.com/weirmq/weir/core/internal/storage/embedded/seglog"
	"github.com/weirmq/weir/core/internal/storage/embedded/table"
)

const defaultSegmentSize = 8 << 20

// Options say where the storage lives.
type Options struct {
	Dir string
	// FS is the disk if nil.
	FS vfs.FS
	// SegmentSize is the size of the log's files, 8 MiB if zero.
	SegmentSize int64
	// Logger discards if nil.
	Logger *slog.Logger
}

// Storage is an open data folder.
type Storage struct {
	folder folder
	seams  storage.Seams
	stalls *kv.Stalls

	log             *seglog.Log
	keys, mailboxes *kv.DB

	// parts are closed last to first.
	parts     []io.Closer
	closeOnce sync.Once
	closeErr  error
}

// Open locks and opens a data folder, creating it if it is missing or empty.
func Open(o Options) (*Storage, error) {
	if o.Dir == "" {
		return nil, errors.New("the data folder has no name")
	}
	if o.SegmentSize < 0 {
		return nil, fmt.Errorf("the segment size %d is negative", o.SegmentSize)
	}
	o.SegmentSize = cmp.Or(o.SegmentSize, defaultSegmentSize)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	s := &Storage{stalls: kv.NewStalls(o.Logger)}
	if err := s.open(o); err != nil {
		return nil, errors.Join(fmt.Errorf("data folder %q: %w", o.Dir, err), s.Close())
	}
	return s, nil
}

func (s *Storage) open(o Options) (err error) {
	if s.folder, err = makeFolder(o.FS, o.Dir); err != nil {
		return err
	}
	lock, isNew, err := s.folder.claim()
	if err != nil {
		return err
	}
	s.parts = append(s.parts, lock)

	reserve := disk.OpenReserve(s.folder.fs, s.folder.path(reserveName), o.Logger)
	log, err := seglog.Open(seglog.Options{
		FS: s.folder.fs, Dir: s.folder.path(logName), Create: isNew, SegmentSize: o.SegmentSize, Reserve: reserve, Logger: o.Logger,
	})
	if err != nil {
		return err
	}
	s.parts = append(s.parts, log)

	// Two databases, so that a CONNECT never waits behind a backlog's flush.
	options := kv.Options{FS: s.folder.fs, Dir: s.folder.path(tableName), Create: isNew, Stalls: s.stalls, Reserve: reserve, Logger: o.Logger}
	keys, err := kv.Open(options)
	if err != nil {
		return err
	}
	s.parts = append(s.parts, keys)

	options.Dir, options.Queue, options.Cuts = s.folder.path(mailboxesName), true, mailbox.Cuts()
	mailboxes, err := kv.Open(options)
	if err != nil {
		return err
	}
	s.parts = append(s.parts, mailboxes)
	store, err := mailbox.Open(mailboxes)
	if err != nil {
		return err
	}

	s.log, s.keys, s.mailboxes = log, keys, mailboxes
	state := table.New(keys)
	s.seams = storage.Seams{Log: log, Table: state, Store: store, Purger: state}
	if err := s.folder.complete(isNew); err != nil {
		return err
	}
	_ = reserve.Refill() // the log tries again, and says why it cannot
	return nil
}

// Seams returns the Log, the Table and the Store.
func (s *Storage) Seams() storage.Seams { return s.seams }

// Capacity returns the free bytes on the volume plus those the folder holds.
func (s *Storage) Capacity() (int64, error) {
	usage, err := s.folder.fs.GetDiskUsage(s.folder.dir)
	if err != nil {
		return 0, fmt.Errorf("measure the free space at %q: %w", s.folder.dir, err)
	}
	total := int64(usage.AvailBytes)
	for _, part := range partNames {
		size, err := disk.Size(s.folder.fs, s.folder.path(part))
		if err != nil {
			return 0, fmt.Errorf("measure %q: %w", s.folder.dir, err)
		}
		total += size
	}
	return total, nil
}

// Stalled returns why the Table or the Store is waiting for the disk, or nil.
// The Log does not wait: its Append fails.
func (s *Storage) Stalled() error { return s.stalls.Err() }

// Close releases the folder, also on a full disk. It does not Sync the Store.
func (s *Storage) Close() error {
	s.closeOnce.Do(func() {
		for _, part := range slices.Backward(s.parts) {
			s.closeErr = errors.Join(s.closeErr, part.Close())
		}
	})
	return s.closeErr
}
