package embedded

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded/archive"
	"github.com/weirmq/weir/core/internal/storage/embedded/disk"
	"github.com/weirmq/weir/core/internal/storage/embedded/kv"
	"github.com/weirmq/weir/core/internal/storage/embedded/mailbox"
	"github.com/weirmq/weir/core/internal/storage/embedded/seglog"
)

// ErrNotEmpty is why Restore refuses a folder.
var ErrNotEmpty = errors.New("it is not empty; a backup is restored only into an empty folder")

// Restore makes a data folder from a backup, or leaves dir as it was. The format
// file comes last, so no broker starts on what a killed Restore has left.
func Restore(ctx context.Context, dir string, backup io.Reader) (err error) {
	made := missingFolders(dir)
	defer func() {
		for i := 0; err != nil && i < len(made); i++ {
			_ = os.Remove(made[i]) // it stays if another has put something there
		}
	}()
	f, err := makeFolder(nil, dir)
	if err != nil {
		return err
	}
	// The first look keeps a lock file out of a folder that is not ours.
	if err := f.requireEmpty(); err != nil {
		return err
	}
	lock, err := f.lock()
	if err != nil {
		return err
	}
	if err := f.requireEmpty(); err != nil {
		return errors.Join(err, lock.Close())
	}
	if err = f.fill(ctx, backup); err == nil {
		return lock.Close()
	}
	for _, name := range append([]string{formatName, formatName + disk.Pending}, partNames...) {
		err = errors.Join(err, f.fs.RemoveAll(f.path(name)))
	}
	return errors.Join(err, lock.Close(), f.fs.Remove(f.path(lockName)))
}

// missingFolders returns those of dir and its parents that do not exist.
func missingFolders(dir string) (missing []string) {
	for dir = filepath.Clean(dir); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) {
			missing = append(missing, dir)
		}
	}
	return missing
}

func (f folder) requireEmpty() error {
	names, err := f.fs.List(f.dir)
	if names = slices.DeleteFunc(names, harmless); len(names) > 0 {
		return fmt.Errorf("%w (it has %q)", ErrNotEmpty, slices.Min(names))
	}
	return err
}

func (f folder) fill(ctx context.Context, backup io.Reader) (err error) {
	quiet := slog.New(slog.DiscardHandler)
	stalls := kv.NewStalls(quiet)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go failOnStall(ctx, stalls, cancel)

	r := restorer{folder: f, databases: map[archive.Kind]*kv.DB{}}
	options := kv.Options{FS: f.fs, Dir: f.path(tableName), Create: true, Stalls: stalls, Logger: quiet}
	if r.databases[archive.Table], err = kv.Open(options); err != nil {
		return err
	}
	options.Dir, options.Queue, options.Cuts = f.path(mailboxesName), true, mailbox.Cuts()
	if r.databases[archive.Mailboxes], err = kv.Open(options); err != nil {
		return errors.Join(err, r.databases[archive.Table].Close())
	}
	err = archive.Read(backup, func(kind archive.Kind, block []byte) error { return r.take(ctx, kind, block) })
	err = cmp.Or(context.Cause(ctx), err, r.closeFile())
	for _, db := range r.databases {
		err = cmp.Or(err, db.Close()) // that makes all of it durable
	}
	if err != nil {
		return err
	}
	log, err := seglog.Open(seglog.Options{FS: f.fs, Dir: f.path(logName), Logger: quiet})
	if err != nil {
		return fmt.Errorf("%w: %w", archive.ErrDamaged, err)
	}
	if err := cmp.Or(log.Close(), disk.SyncDir(f.fs, f.dir)); err != nil {
		return err
	}
	if err := disk.Stage(f.fs, f.path(formatName), r.format); err != nil {
		return err
	}
	return disk.Publish(f.fs, f.path(formatName))
}

// failOnStall ends a restore at a full disk, which a database would wait out.
func failOnStall(ctx context.Context, stalls *kv.Stalls, fail context.CancelCauseFunc) {
	for ticks := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-ticks {
		if err := stalls.Err(); err != nil {
			fail(err)
		}
	}
}

// restorer puts a backup's blocks in their places.
type restorer struct {
	folder
	databases map[archive.Kind]*kv.DB
	// format is the text of the folder's format file, from the first block on.
	format  []byte
	file    vfs.File
	fileDir string
}

func (r *restorer) take(ctx context.Context, kind archive.Kind, block []byte) (err error) {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case kind == archive.Format && r.format == nil:
		return r.takeFormat(block)
	case kind == archive.File && r.format != nil:
		return r.createFile(string(block))
	case kind == archive.Data && r.file != nil:
		_, err = r.file.Write(block)
		return err
	case r.databases[kind] != nil && r.format != nil:
		return r.databases[kind].Update(ctx, func(batch *kv.Batch) error {
			pairs := pack.Read(block)
			for pairs.More() {
				key, value := pairs.Bytes(), pairs.Bytes()
				if pairs.Err() != nil || len(key) == 0 { // Pebble panics at an empty key
					return fmt.Errorf("%w: a block of kind %q has a key that cannot be read", archive.ErrDamaged, byte(kind))
				}
				batch.Set(key, value)
			}
			return nil
		})
	}
	return fmt.Errorf("%w: a block of kind %q is out of place", archive.ErrDamaged, byte(kind))
}

func (r *restorer) takeFormat(text []byte) error {
	switch version := parseFormat(text); {
	case version == 0:
		return fmt.Errorf("%w: %.40q is no format version", archive.ErrDamaged, text)
	case version > storage.Format:
		return fmt.Errorf("%w (its data has format %d, and this version reads %d)", archive.ErrNewer, version, storage.Format)
	}
	r.format = bytes.Clone(text)
	return nil
}

func (r *restorer) createFile(name string) (err error) {
	if !seglog.IsPath(name) {
		return fmt.Errorf("%w: %.200q is not a file of a data folder", archive.ErrDamaged, name)
	}
	if err := r.closeFile(); err != nil {
		return err
	}
	path := filepath.Join(r.path(logName), filepath.FromSlash(name))
	r.fileDir = filepath.Dir(path)
	if err := disk.MakeDir(r.fs, r.fileDir); err != nil {
		return err
	}
	r.file, err = r.fs.Create(path, vfs.WriteCategoryUnspecified)
	return err
}

func (r *restorer) closeFile() error {
	file := r.file
	if r.file = nil; file == nil {
		return nil
	}
	return errors.Join(file.Sync(), file.Close(), disk.SyncDir(r.fs, r.fileDir))
}
