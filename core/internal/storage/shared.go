package storage

import (
	"context"
	"errors"
)

// ErrFenced is the answer to a write by a node that another has fenced. Retrying
// does not help: the node has to start again as a new writer.
var ErrFenced = errors.New("this node was declared dead and may no longer write")

// Shared is what the storage of a cluster adds to the Log and the Table.
type Shared interface {
	// Writer identifies this opening of the storage among all that there ever
	// are. It is not 0.
	Writer() uint64
	// Fence returns once no Write to the Table by another writer, and no Append by
	// it to the named logs, can take effect any more, even one that is already on
	// its way. Those calls then fail with ErrFenced. What did take effect is seen
	// by every later CatchUp and End. Fencing twice is harmless.
	Fence(ctx context.Context, writer uint64, logs ...string) error
	// Logs returns the names in the Log.
	Logs(ctx context.Context) ([]string, error)
}
