package control

import "context"

// Settings are durable keys that every node shares. Each user keeps to a prefix
// of its own, which ends in a slash.
type Settings interface {
	// ReadSettings visits the keys at and after from, in order, until visit returns
	// false. It sees every write that has returned, on any node. key and value are
	// valid only during the visit.
	ReadSettings(ctx context.Context, from string, visit func(key, value []byte) bool) error
	// WriteSetting durably sets a key, or deletes it if value is empty.
	WriteSetting(ctx context.Context, key string, value []byte) error
}
