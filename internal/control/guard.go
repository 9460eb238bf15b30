package control

import (
	"context"
	"time"
)

// Guard is how operators keep clients away: some from every node, or all from one.
type Guard interface {
	// Block stores b in the place of any with the same kind and value, and returns it
	// with its address in the usual form. Every node obeys it soon after.
	Block(ctx context.Context, b Block) (Block, error)
	// Unblock gives ErrNotFound if there is no such block.
	Unblock(ctx context.Context, kind BlockKind, value string) error
	// EnforceBlocks returns once this node obeys every Block and Unblock that has
	// returned, with the number of connections that one block has closed here.
	EnforceBlocks(ctx context.Context, kind BlockKind, value string) (closed int64, err error)
	// Blocks visits those in force by kind and value, starting at the ones given,
	// until visit returns false.
	Blocks(ctx context.Context, kind BlockKind, value string, visit func(Block) bool) error

	// DrainNode makes this node unready, and has it refuse new clients and disconnect
	// so many of its own in each second. A rate of 0 ends that.
	DrainNode(rate int)
	NodeState() NodeState
}

// Block keeps out the clients that it matches.
type Block struct {
	Kind          BlockKind
	Value, Reason string
	// By is whoever made it.
	By string
	// Expires is zero for a block that lasts.
	Created, Expires time.Time
}

// BlockKind says what a Block's value is. The values are stored.
type BlockKind string

// The kinds of Block. A user name also matches the identity that an authenticator
// gives. In a pattern, a * stands for any characters.
const (
	BlockAddress         BlockKind = "address"
	BlockClientID        BlockKind = "client_id"
	BlockClientIDPattern BlockKind = "client_id_pattern"
	BlockUsername        BlockKind = "username"
	BlockUsernamePattern BlockKind = "username_pattern"
)

// NodeState is what one node is doing, beyond its Stats.
type NodeState struct {
	// Partitions are those of the log that it dispatches.
	Partitions []int
	Drain      Drain
}

// Drain is how far a node has come with sending its clients away.
type Drain struct {
	// Rate is 0 unless it is draining.
	Rate         int
	Started      time.Time
	Disconnected int64
}
