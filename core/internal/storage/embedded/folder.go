package embedded

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded/disk"
)

const (
	formatPrefix = "weir data format "

	formatName    = "FORMAT"
	lockName      = "LOCK"
	reserveName   = "RESERVE"
	logName       = "log"
	tableName     = "table"
	mailboxesName = "mailboxes"
)

var partNames = []string{logName, tableName, mailboxesName}

// Why Open refuses a folder that is not damaged.
var (
	ErrLocked      = errors.New("another broker is using it; stop that one or choose another folder")
	ErrForeign     = errors.New("it is not empty and not a Weir data folder; choose an empty one")
	ErrNewerFormat = errors.New("a newer Weir wrote it; upgrade, or choose another folder")
)

// folder is a data folder. Its format file is staged before its parts are made
// and published after. So a first start that was cut short can be repeated, and
// a part that is missing later is known to have been lost.
type folder struct {
	fs  vfs.FS
	dir string
}

func makeFolder(files vfs.FS, dir string) (f folder, err error) {
	if files != nil {
		return folder{files, dir}, disk.MakeDir(files, dir)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return f, err
	}
	if err := disk.MakeDir(vfs.Default, dir); err != nil {
		return f, err
	}
	// Within one process the lock goes by name, so the folder must have only one.
	dir, err = filepath.EvalSymlinks(dir)
	return folder{vfs.Default, dir}, err
}

// claim locks the folder and reports whether its parts have yet to be made.
func (f folder) claim() (lock io.Closer, isNew bool, err error) {
	// The first look keeps a lock file out of a folder that is not ours.
	if _, err := f.inspect(); err != nil {
		return nil, false, err
	}
	if lock, err = f.lock(); err != nil {
		return nil, false, err
	}
	if isNew, err = f.inspect(); err == nil && isNew {
		err = disk.Stage(f.fs, f.path(formatName), formatText())
	}
	if err != nil {
		return nil, false, errors.Join(err, lock.Close())
	}
	return lock, isNew, nil
}

func (f folder) lock() (io.Closer, error) {
	lock, err := f.fs.Lock(f.path(lockName))
	if _, ofFile := errors.AsType[*fs.PathError](err); err != nil && !ofFile {
		err = fmt.Errorf("%w (%w)", ErrLocked, err)
	}
	return lock, err
}

func formatText() []byte { return fmt.Appendf(nil, "%s%d\n", formatPrefix, storage.Format) }

// parseFormat returns 0 if text names none.
func parseFormat(text []byte) int {
	number, ours := strings.CutPrefix(strings.TrimSpace(string(text)), formatPrefix)
	if version, err := strconv.Atoi(number); ours && err == nil {
		return max(version, 0)
	}
	return 0
}

// harmless reports whether an empty folder may have a file of this name.
func harmless(name string) bool {
	return name == lockName || name == "lost+found" || strings.HasPrefix(name, ".")
}

func (f folder) inspect() (isNew bool, err error) {
	names, err := f.fs.List(f.dir)
	if err != nil {
		return false, err
	}
	if slices.Contains(names, formatName) {
		return false, f.checkContents(names)
	}
	begun := slices.Contains(names, formatName+disk.Pending)
	slices.Sort(names)
	for _, name := range names {
		ours := begun && (name == formatName+disk.Pending || slices.Contains(partNames, name))
		if !ours && !harmless(name) {
			return false, fmt.Errorf("%w (it has %q and no %s file)", ErrForeign, name, formatName)
		}
	}
	return true, nil
}

func (f folder) checkContents(names []string) error {
	text, err := disk.ReadFile(f.fs, f.path(formatName))
	if err != nil {
		return err
	}
	version := parseFormat(text)
	if version == 0 {
		return fmt.Errorf("%s does not hold a format version: %w", formatName, storage.ErrCorrupt)
	}
	if version > storage.Format {
		return fmt.Errorf("%w (it has format %d, and this version reads %d)", ErrNewerFormat, version, storage.Format)
	}
	for _, part := range partNames {
		if !slices.Contains(names, part) {
			return fmt.Errorf("%q is missing; restore the whole folder or choose an empty one: %w", part, storage.ErrCorrupt)
		}
	}
	return nil
}

// complete makes the folder durable once its parts are.
func (f folder) complete(isNew bool) error {
	if err := disk.SyncDir(f.fs, f.dir); err != nil || !isNew {
		return err
	}
	return disk.Publish(f.fs, f.path(formatName))
}

func (f folder) path(name string) string { return f.fs.PathJoin(f.dir, name) }
