package kv

import "context"

// Hold calls during between two updates.
func (db *DB) Hold(ctx context.Context, during func() error) error {
	return db.Update(ctx, func(*Batch) error { return during() })
}

// Closing ends when Close begins to wait for the open iterators.
func (db *DB) Closing() context.Context { return db.guard.closing }
