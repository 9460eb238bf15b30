package disk

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/storage"
)

const (
	// Three quarters of it hold what a checkpoint may have left to write.
	largestReserve = 128 << 20
	// A reserve is given up in this many parts, each only when a write needs it, since
	// whatever has filled the disk may take the rest too.
	reserveParts = 16
)

// Reserve is a file that holds space for when the disk is full. Starting, resuming a
// session and deleting what was delivered all take writes, so without it a full disk
// could not be drained. A nil Reserve is whole and has nothing to give.
type Reserve struct {
	path string
	part int64
	log  *slog.Logger

	mu    sync.Mutex
	short atomic.Bool
}

// OpenReserve takes no space yet. It returns nil on a system that cannot hold any.
func OpenReserve(files vfs.FS, path string, log *slog.Logger) *Reserve {
	if !canAllocate || files != vfs.Default {
		return nil
	}
	volume, err := files.GetDiskUsage(files.PathDir(path))
	if err != nil || volume.TotalBytes == 0 {
		return nil
	}
	return &Reserve{path: path, part: int64(min(largestReserve, volume.TotalBytes/8)) / reserveParts, log: log}
}

func (r *Reserve) held() int64 {
	info, err := os.Stat(r.path)
	if err != nil {
		return 0
	}
	return info.Size()
}

// Spend gives up one part if cause is a full disk, and reports whether it did. The
// last quarter is only for a write that is urgent.
func (r *Reserve) Spend(cause error, urgent bool) bool {
	if r == nil || !storage.IsDiskFull(cause) {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	held := r.held()
	if !r.short.Swap(true) {
		r.log.Warn("the disk is full; publishers wait, and a reserve keeps subscribers going", "reserve", r.path, "bytes", held)
	}
	if held == 0 || !urgent && held <= r.part*reserveParts/4 {
		return false
	}
	return os.Truncate(r.path, max(0, held-r.part)) == nil
}

// Short reports whether a Refill is needed.
func (r *Reserve) Short() bool { return r != nil && r.short.Load() }

// Refill makes it whole, or says that there is no room for that.
func (r *Reserve) Refill() error {
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	err := r.refill()
	if !storage.IsDiskFull(err) { // a file system that cannot allocate has to do without
		err = nil
	}
	r.short.Store(err != nil)
	return err
}

func (r *Reserve) refill() error {
	held, whole := r.held(), r.part*reserveParts
	// One part stays free, so that what was just given to a write is not taken back.
	volume, err := vfs.Default.GetDiskUsage(filepath.Dir(r.path))
	if lacks := whole - held + r.part - int64(volume.AvailBytes); err == nil && held < whole && lacks > 0 {
		return fmt.Errorf("%w: free %d MiB more, for the reserve %q", syscall.ENOSPC, lacks>>20+1, r.path)
	}
	file, err := os.OpenFile(r.path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if err = allocate(file, whole); err != nil {
		err = errors.Join(err, file.Truncate(held))
	}
	return errors.Join(err, file.Close())
}
