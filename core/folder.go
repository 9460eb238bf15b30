package core

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/storage/embedded"
)

// The names in a cluster node's data folder. The lock has the same name as a
// one-node broker's, so that the two exclude each other.
const (
	markerName = "CLUSTER"
	indexName  = "index"
	lockName   = "LOCK"
	markerText = "This folder belongs to a node of a Weir cluster. It holds only an index, which each start rebuilds from Kafka.\n"
	// formatName starts the name of the file that marks a one-node broker's folder.
	formatName = "FORMAT"
)

var (
	errOneNodeFolder = errors.New("it holds the messages and sessions of a one-node broker, which a cluster does not take over; " +
		"give this node another data_dir, or remove cluster from the configuration to go on with them")
	errClusterFolder = errors.New("it belongs to a node of a cluster, whose messages and sessions are in Kafka and Redis; " +
		"put cluster back in the configuration, or choose another data_dir to start an empty one-node broker")
)

func folderError(dir string, err error) error { return fmt.Errorf("data folder %q: %w", dir, err) }

// refuseClusterFolder keeps a node that has lost its cluster settings from serving alone.
func refuseClusterFolder(dir string) error {
	if _, err := os.Stat(filepath.Join(dir, markerName)); err == nil {
		return folderError(dir, errClusterFolder)
	}
	return nil
}

// claimClusterFolder creates and locks a cluster node's data folder.
func claimClusterFolder(dir string) (lock io.Closer, err error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	// Within one process the lock goes by name, so the folder must have only one.
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	// The first look keeps a lock file out of a folder that is not ours.
	if _, err := inspectClusterFolder(dir); err != nil {
		return nil, err
	}
	if lock, err = vfs.Default.Lock(filepath.Join(dir, lockName)); err != nil {
		if _, ofFile := errors.AsType[*fs.PathError](err); !ofFile {
			err = fmt.Errorf("%w (%w)", embedded.ErrLocked, err)
		}
		return nil, err
	}
	marked, err := inspectClusterFolder(dir)
	if err == nil && !marked {
		err = os.WriteFile(filepath.Join(dir, markerName), []byte(markerText), 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return lock, nil
}

// inspectClusterFolder refuses a folder whose index may be someone else's, as
// that is about to be emptied.
func inspectClusterFolder(dir string) (marked bool, err error) {
	names, err := vfs.Default.List(dir)
	switch {
	case err != nil:
		return false, err
	case slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, formatName) }):
		return false, errOneNodeFolder
	case slices.Contains(names, markerName):
		return true, nil
	}
	for _, name := range slices.Sorted(slices.Values(names)) {
		if name != lockName && name != "lost+found" && !strings.HasPrefix(name, ".") {
			return false, fmt.Errorf("%w (it has %q and no %s file)", embedded.ErrForeign, name, markerName)
		}
	}
	return false, nil
}
