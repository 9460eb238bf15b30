package core

import (
	"context"
	"io"

	"github.com/weirmq/weir/core/internal/storage/embedded"
	"github.com/weirmq/weir/internal/control"
)

// Backup streams the state of a one-node broker as a crash at this moment would
// leave it, so with all that has been acknowledged. Publishers wait only for the
// writes that are under way. The stream fails once ctx ends or the broker stops,
// and must be closed.
func (b *Broker) Backup(ctx context.Context) (io.ReadCloser, error) {
	folder, ok := b.backend.(alone)
	if !ok {
		return nil, control.Conflict("a cluster has its state in Kafka and Redis, whose replicas protect it; only a single node can be backed up")
	}
	return folder.Backup(ctx)
}

// VerifyBackup reads a backup to its end, and says if it is cut short or damaged.
func VerifyBackup(backup io.Reader) error { return embedded.Verify(backup) }

// Restore makes a data folder from a backup. The folder must be empty or missing,
// and is so again after an error.
func Restore(ctx context.Context, dataDir string, backup io.Reader) error {
	if err := embedded.Restore(ctx, dataDir, backup); err != nil {
		return folderError(dataDir, err)
	}
	return nil
}
