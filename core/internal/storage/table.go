package storage

import "context"

// Space is a separate set of keys in the Table. The values are stored: never
// renumber one.
type Space byte

// The Table's spaces.
const (
	Sessions Space = 1
	Routes   Space = 2
	Wills    Space = 3
	Retained Space = 4
	Cursors  Space = 5
	Members  Space = 6
	Claims   Space = 7
	// Settings holds what extensions and operators have set. A key starts with its
	// kind and a slash, such as "kv/".
	Settings Space = 8

	LastSpace = Settings
)

// Change sets a key, or deletes it if Value is empty. A key is any non-empty
// string of bytes, up to 128 KiB.
type Change struct {
	Space Space
	Key   string
	Value []byte
}

// Table is keyed state. Reads come from a local view, which may trail the
// writes, this node's included, until CatchUp. It may also show a Write that has
// not returned, and that a power cut can still undo.
type Table interface {
	// Write returns once the changes would survive a power cut. Changes to one
	// key apply in order, and all changes to Routes apply in one order on every
	// node. After an error, any of them may have been applied, but never after a
	// later Write of this node that succeeded.
	Write(ctx context.Context, changes []Change) error
	// CatchUp returns once the local view of a space, and its watchers, have
	// every Write that returned, on any node, before the call.
	CatchUp(ctx context.Context, space Space) error
	// Get returns a key's value, or nil if it has none.
	Get(ctx context.Context, space Space, key string) ([]byte, error)
	// Scan lends an iterator over a space to use. It returns use's error or the
	// iterator's, so a failed read never looks like the end of the keys.
	Scan(ctx context.Context, space Space, use func(Iterator) error) error
	// Watch calls apply, one call at a time, with every key of a space and then
	// with each later change, until ctx ends. It returns after the first part.
	// apply must be quick and must not call the Table.
	Watch(ctx context.Context, space Space, apply func(Change)) error
}

// Purger is what a Table can do only if no other node writes to it.
type Purger interface {
	// Purge removes the keys whose value is dead, which watchers see as deletes. It
	// never removes a value that was written after dead saw the key's last one.
	Purge(ctx context.Context, space Space, dead func(value []byte) bool) error
}

// Iterator visits keys in byte order. What Key and Value return is valid only
// until it moves.
type Iterator interface {
	// Seek moves to the first key at or after key and reports if there is one.
	Seek(key string) bool
	Next() bool
	Key() []byte
	Value() []byte
}
