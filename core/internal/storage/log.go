package storage

import (
	"context"
	"fmt"
)

// Log is a set of named, partitioned, append-only sequences of records.
type Log interface {
	// Open returns the partitions of name, creating that many if name is new.
	// An existing name keeps the count that it was created with. A name is
	// 1 to 100 of the characters a-z, 0-9 and '-'.
	Open(ctx context.Context, name string, partitions int) ([]Partition, error)
	// Remove deletes name and its records. A missing name is no error.
	Remove(ctx context.Context, name string) error
}

// Partition is one ordered sequence of records. Offsets start at 0 or above,
// rise, may leave gaps, stay below 1<<48 and are never used twice.
type Partition interface {
	// Append adds one or more non-empty records, in order, and returns once they
	// would survive a power cut. It returns an offset beyond the last of them.
	// After an error, any prefix of them may have been added.
	Append(ctx context.Context, records [][]byte) (end uint64, err error)
	// Read waits until the partition ends beyond from, then returns durable
	// records at or after from, and the offset to read next. It stops once it
	// has maxBytes, and returns no record only when it crossed a gap. Records
	// that were stored and cannot be read give a *LostError.
	Read(ctx context.Context, from uint64, maxBytes int) (records []Record, next uint64, err error)
	// End returns an offset beyond every record whose Append has returned, and
	// not beyond any record whose Append has yet to be called.
	End(ctx context.Context) (uint64, error)
	// Trim allows the records before an offset to be deleted.
	Trim(ctx context.Context, before uint64) error
}

// Attempts returns p.Read for a caller that repeats it until it succeeds. A repeat
// waits for no record, so that the end of an outage shows on an idle log too.
func Attempts(p Partition) func(ctx context.Context, from uint64, maxBytes int) ([]Record, uint64, error) {
	repeat := false
	return func(ctx context.Context, from uint64, maxBytes int) ([]Record, uint64, error) {
		if repeat {
			if end, err := p.End(ctx); err != nil || end == from {
				return nil, from, err
			}
		}
		repeat = true
		return p.Read(ctx, from, maxBytes)
	}
}

// Record is what one element of an Append became.
type Record struct {
	Offset uint64
	Data   []byte
}

// LostError reports that the offsets from From up to Next were damaged or
// trimmed. It matches ErrCorrupt.
type LostError struct {
	From, Next uint64
	// Where names the file or topic for an operator.
	Where string
}

func (e *LostError) Error() string {
	return fmt.Sprintf("%s: the records from offset %d up to %d are damaged or missing", e.Where, e.From, e.Next)
}

func (e *LostError) Unwrap() error { return ErrCorrupt }
