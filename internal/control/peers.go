package control

import "context"

// Peers lets one node put a question to all. A lone node asks only itself.
type Peers interface {
	// NodeName is this node's name in every Reply.
	NodeName() string
	// Answer makes this node answer the questions of a topic, from any node. answer
	// is called on many goroutines, and must return once its context ends.
	Answer(topic string, answer func(ctx context.Context, question []byte) ([]byte, error))
	// Ask returns a Reply for each of the named nodes, or for every node, in the order
	// of their names. It waits for them until ctx ends, which must have a deadline.
	// A name that no node has gets no Reply.
	Ask(ctx context.Context, topic string, question []byte, nodes ...string) []Reply
}

// Reply is one node's answer, or why there is none.
type Reply struct {
	Node string
	Body []byte
	Err  error
}
