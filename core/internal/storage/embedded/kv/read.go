package kv

import (
	"bytes"
	"context"
	"errors"

	"github.com/cockroachdb/pebble/v2"
)

// Get returns a copy of a key's value, or nil if it has none.
func (db *DB) Get(ctx context.Context, key []byte) (value []byte, err error) {
	err = db.Peek(ctx, key, func(stored []byte) { value = bytes.Clone(stored) })
	return value, err
}

// Peek lends a key's value to use, if it has one.
func (db *DB) Peek(ctx context.Context, key []byte, use func(value []byte)) error {
	if err := db.enter(ctx); err != nil {
		return err
	}
	defer db.users.Done()
	get := func() error {
		value, closer, err := db.pebble.Get(key)
		if errors.Is(err, pebble.ErrNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		use(value)
		return closer.Close()
	}
	return db.reread(ctx, get(), get)
}

// reread repeats a read for as long as it fails for want of a descriptor. The
// wait is here and not in the file system, which cannot see the context.
func (db *DB) reread(ctx context.Context, err error, read func() error) error {
	if !outOfDescriptors(err) {
		return db.explain(err)
	}
	db.guard.stalls.begin(err)
	for outOfDescriptors(err) {
		if err = db.Err(ctx); err == nil {
			err = read()
		}
	}
	db.guard.stalls.end(err == nil)
	return db.explain(err)
}

// Iter walks the keys as they were when it was made. Once a move fails, all
// later ones do.
type Iter struct {
	ctx    context.Context
	db     *DB
	pebble *pebble.Iterator
	resume []byte
	value  []byte
	err    error
}

// Iterate returns an iterator over the keys from lower up to upper, where nil
// is no bound. It does no I/O. The iterator must be closed.
func (db *DB) Iterate(ctx context.Context, lower, upper []byte) (*Iter, error) {
	if err := db.enter(ctx); err != nil {
		return nil, err
	}
	iterator, err := db.pebble.NewIter(&pebble.IterOptions{LowerBound: lower, UpperBound: upper})
	if err != nil {
		db.users.Done()
		return nil, db.explain(err)
	}
	return &Iter{ctx: ctx, db: db, pebble: iterator}, nil
}

// Seek moves to the first key at or after key and reports if there is one.
func (i *Iter) Seek(key []byte) bool {
	i.resume = append(i.resume[:0], key...)
	return i.usable() && i.arrive(i.pebble.SeekGE(i.resume))
}

// Next moves to the following key and reports if there is one.
func (i *Iter) Next() bool {
	if !i.usable() || !i.pebble.Valid() {
		return false
	}
	i.resume = append(append(i.resume[:0], i.pebble.Key()...), 0)
	return i.arrive(i.pebble.Next())
}

// Key returns the current key, which is valid until the next move.
func (i *Iter) Key() []byte { return i.pebble.Key() }

// Value returns the current value, which is valid until the next move.
func (i *Iter) Value() []byte { return i.value }

// Err returns the error that stopped the iterator, if any.
func (i *Iter) Err() error { return i.err }

// ClearErr lets an iterator that has failed Seek again.
func (i *Iter) ClearErr() { i.err = nil }

// Close releases the iterator.
func (i *Iter) Close() {
	_ = i.pebble.Close() // it only repeats the error of the last move
	i.db.users.Done()
}

func (i *Iter) usable() bool {
	if i.err == nil {
		i.err = i.db.Err(i.ctx)
	}
	return i.err == nil
}

func (i *Iter) arrive(found bool) bool {
	if err := i.load(found); err != nil {
		i.err = i.db.reread(i.ctx, err, func() error { return i.load(i.pebble.SeekGE(i.resume)) })
	}
	return i.err == nil && i.pebble.Valid()
}

func (i *Iter) load(found bool) (err error) {
	if !found {
		i.value = nil
		return i.pebble.Error()
	}
	i.value, err = i.pebble.ValueAndErr()
	return err
}
