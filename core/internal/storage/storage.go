// Package storage defines the three seams between the broker and whatever
// keeps its data: the Log, the Table and the Store.
//
// The contract is a cluster's, even on one node. Every call may be slow. A
// write that returns an error may have happened all the same, so callers retry
// and readers tolerate the repeat. Nothing is atomic across seams. All methods
// are safe for concurrent use and return once their context ends. Byte slices
// that cross a seam, either way, are never modified afterwards.
//
// Package storagetest holds every implementation to this contract.
package storage

import "errors"

// Format is the version of all that is stored, and that nodes send each other. A data
// folder, Kafka and Redis each hold it, and a build refuses one that is higher than
// its own. docs/compatibility.md says when and how to raise it.
const Format = 1

// Seams is one node's storage.
type Seams struct {
	Log   Log
	Table Table
	Store Store
	// Shared is nil on one node.
	Shared Shared
	// Purger is the Table's on one node, and nil in a cluster: see cluster.Purger.
	Purger Purger
}

// ErrCorrupt marks stored data that fails its checks. Retrying does not help.
var ErrCorrupt = errors.New("stored data is damaged")
