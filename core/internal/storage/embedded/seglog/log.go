// Package seglog is the storage.Log of one node: a folder of segment files for
// each partition, and a catalog that says which partitions there are.
package seglog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"regexp"
	"strconv"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded/disk"
)

const catalogName = "CATALOG"

var validName = regexp.MustCompile(`^[a-z0-9-]{1,100}$`)

// Options say where a Log lives.
type Options struct {
	FS  vfs.FS
	Dir string
	// Create allows the log to be missing.
	Create bool
	// SegmentSize is the size beyond which a file takes no further frame.
	SegmentSize int64
	// Reserve is drawn on only to start. No record is taken while it is short.
	Reserve *disk.Reserve
	Logger  *slog.Logger
}

// Log implements storage.Log.
type Log struct {
	options Options

	mu sync.Mutex
	// counts is the catalog. A name exists once it is there and no sooner, so
	// that a folder which went missing is never taken for a new one.
	counts map[string]int
	open   map[string][]*partition
	closed bool
}

// Open reads the catalog. A partition is recovered when it is first asked for.
func Open(o Options) (*Log, error) {
	l := &Log{options: o, open: map[string][]*partition{}}
	data, err := disk.ReadFile(o.FS, l.path(catalogName))
	switch {
	case errors.Is(err, fs.ErrNotExist) && o.Create:
		if err := disk.MakeDir(o.FS, o.Dir); err != nil {
			return nil, err
		}
		return l, l.saveCatalog(map[string]int{})
	case errors.Is(err, fs.ErrNotExist):
		return nil, missing(l.path(catalogName))
	case err != nil:
		return nil, err
	}
	if json.Unmarshal(data, &l.counts) != nil || l.counts == nil {
		return nil, fmt.Errorf("%q: %w", l.path(catalogName), storage.ErrCorrupt)
	}
	for name, count := range l.counts {
		if !validName.MatchString(name) || count < 1 {
			return nil, fmt.Errorf("%q: %w", l.path(catalogName), storage.ErrCorrupt)
		}
		if _, err := o.FS.Stat(l.path(name)); errors.Is(err, fs.ErrNotExist) {
			return nil, missing(l.path(name))
		}
	}
	return l, disk.SyncDir(o.FS, o.Dir)
}

// Open implements storage.Log.
func (l *Log) Open(ctx context.Context, name string, partitions int) ([]storage.Partition, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.check(ctx, name); err != nil {
		return nil, err
	}
	if l.counts[name] == 0 {
		if err := l.create(name, partitions); err != nil {
			return nil, fmt.Errorf("create the log %q: %w", name, err)
		}
	}
	if err := l.openAll(ctx, name); err != nil {
		return nil, err
	}
	opened := make([]storage.Partition, l.counts[name])
	for index, p := range l.open[name] {
		opened[index] = p
	}
	return opened, nil
}

func (l *Log) openAll(ctx context.Context, name string) error {
	if err := l.check(ctx, name); err != nil {
		return err
	}
	for index := len(l.open[name]); index < l.counts[name]; index++ {
		p, err := openPartition(l.options, l.partitionDir(name, index))
		if err != nil {
			return fmt.Errorf("open the log %q: %w", name, err)
		}
		l.open[name] = append(l.open[name], p)
	}
	return nil
}

func (l *Log) create(name string, partitions int) error {
	if partitions < 1 {
		return fmt.Errorf("a log has at least 1 partition, not %d", partitions)
	}
	// After a failed write, the catalog on disk may list what is removed next.
	if err := l.saveCatalog(l.counts); err != nil {
		return err
	}
	if err := l.options.FS.RemoveAll(l.path(name)); err != nil {
		return err
	}
	for index := range partitions {
		if err := createPartition(l.options.FS, l.partitionDir(name, index)); err != nil {
			return err
		}
	}
	counts := maps.Clone(l.counts)
	counts[name] = partitions
	return l.saveCatalog(counts)
}

// Remove implements storage.Log.
func (l *Log) Remove(ctx context.Context, name string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.check(ctx, name); err != nil {
		return err
	}
	for _, p := range l.open[name] {
		_ = p.close() // its files are about to go
	}
	delete(l.open, name)
	delete(l.counts, name)
	if err := l.saveCatalog(l.counts); err != nil {
		return fmt.Errorf("remove the log %q: %w", name, err)
	}
	return l.options.FS.RemoveAll(l.path(name))
}

// Close seals every open partition and wakes its readers.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	var err error
	for _, partitions := range l.open {
		for _, p := range partitions {
			err = errors.Join(err, p.close())
		}
	}
	clear(l.open)
	return err
}

func (l *Log) check(ctx context.Context, name string) error {
	if l.closed {
		return disk.ErrClosed
	}
	if !validName.MatchString(name) {
		return fmt.Errorf("the log name %q is not 1 to 100 of a-z, 0-9 and '-'", name)
	}
	return ctx.Err()
}

func (l *Log) saveCatalog(counts map[string]int) error {
	data, err := json.Marshal(counts)
	if err != nil {
		return err
	}
	if err := disk.Stage(l.options.FS, l.path(catalogName), append(data, '\n')); err != nil {
		return err
	}
	if err := disk.Publish(l.options.FS, l.path(catalogName)); err != nil {
		return err
	}
	l.counts = counts
	return nil
}

func (l *Log) path(name string) string { return l.options.FS.PathJoin(l.options.Dir, name) }

func (l *Log) partitionDir(name string, index int) string {
	return l.options.FS.PathJoin(l.path(name), strconv.Itoa(index))
}

func missing(path string) error { return fmt.Errorf("%q is missing: %w", path, storage.ErrCorrupt) }
