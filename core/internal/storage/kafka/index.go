package kafka

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/embedded/kv"
	local "github.com/weirmq/weir/core/internal/storage/embedded/table"
)

// index is the Table's local view: one node's Table, on databases that are
// thrown away, which the followers alone write to.
type index struct {
	views map[string]storage.Table
	// parts are closed last to first.
	parts []io.Closer
}

func (x *index) open(dir string, log *slog.Logger) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock, err := vfs.Default.Lock(filepath.Join(dir, "index.lock"))
	if err != nil {
		return fmt.Errorf("give each node a folder of its own: %w", err)
	}
	x.parts, x.views = []io.Closer{lock}, map[string]storage.Table{}
	stalls := kv.NewStalls(log)
	for _, space := range layout {
		if x.views[space.database] != nil {
			continue
		}
		path := filepath.Join(dir, "index-"+space.database)
		if err := errors.Join(os.RemoveAll(path), os.Mkdir(path, 0o700)); err != nil {
			return err
		}
		db, err := kv.Open(kv.Options{FS: vfs.Default, Dir: path, Create: true, Scratch: true, Stalls: stalls, Logger: log})
		if err != nil {
			return err
		}
		x.parts, x.views[space.database] = append(x.parts, db), local.New(db)
	}
	return nil
}

func (x *index) close() (err error) {
	for _, part := range slices.Backward(x.parts) {
		err = errors.Join(err, part.Close())
	}
	return err
}
