// Package session is the MQTT state machine. A Hub holds the sessions of one
// event loop and a Conn is one client's connection.
//
// Packets and events come in as method calls, and effects leave through Host
// and Socket. There is no socket, goroutine or clock inside: whatever takes time
// is asked of the Host, which answers later by calling back on the same loop.
package session

import (
	"net/netip"
	"sync/atomic"

	"github.com/tidwall/btree"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/alarm"
	"github.com/weirmq/weir/core/internal/blocklist"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/group"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/stream"
	"github.com/weirmq/weir/core/internal/trace"
	"github.com/weirmq/weir/internal/control"
)

// Host carries out a Hub's effects. It never calls done before it returns, and
// it retries storage until that succeeds.
type Host interface {
	Authenticate(request access.Request, done func(access.Verdict))
	// Authorize and Intercept are those of access.Gate.
	Authorize(client *access.Client, questions []access.Question, done func([]access.Ruling))
	Intercept(messages []*message.Message, done func(refusals map[int]access.Ruling))
	// Append stores a batch's retained copies and then its records, after the
	// partition's earlier batches. end is beyond the records.
	Append(partition int, batch *Batch, done func(end uint64))
	// Write changes the Table, after all earlier Writes.
	Write(changes []storage.Change, done func())
	// LogEnds finds where the log's partitions end.
	LogEnds(done func(dispatch.Ends))
	// ReadRetained fills the first Pages, at least one, from the Table.
	ReadRetained(pages []Page, done func(filled []Page, err error))
	// Broadcast delivers a QoS 0 message that need not be logged, and returns to
	// how many.
	Broadcast(msg *message.Message) (copies int)
	// Tell passes a note to its group's event loop, in order.
	Tell(note group.Note)

	// NewID returns an ID that was never used before.
	NewID() [16]byte
	Emit(event control.Event)
	// Drop counts messages that name sent or was due, and that go no further.
	Drop(name string, cause control.Cause, topic []byte, count int)
	// Refuse is Drop for one message that a client sent, with a reason for the log.
	Refuse(from Origin, cause control.Cause, topic []byte, why string)
}

// Origin says who sent a message, and from where.
type Origin struct {
	ClientID, Username, Listener string
	Remote                       netip.AddrPort
}

// Node is what the Hubs of one broker share.
type Node struct {
	Gate       *access.Gate
	Limits     limits.Limits
	Queues     limits.Queues
	Routes     *dispatch.Routes
	Traces     *trace.Set
	Sys        *Sys
	Shards     int
	Partitions int
	// Self is this node in its cluster, and 0 for a lone node.
	Self uint64

	Blocks blocklist.List
	Rates  limits.Rates
	// Allowance is nil unless Rates has a total.
	Allowance *limits.Allowance
	// Sessions counts those here, but in a cluster only the clean ones. OtherSessions
	// is the rest of a cluster's, if there is a limit on them.
	Sessions, OtherSessions atomic.Int64

	connections  atomic.Int64
	applications atomic.Int64
	// unfinished is the bytes of all Hubs'.
	unfinished atomic.Int64
}

// Counts are one Hub's part of control.Stats.
type Counts struct {
	Connections, Sessions, Subscriptions int64
	MessagesIn, MessagesOut              int64
	control.Throughput
}

// Hub holds the sessions whose client IDs belong to one event loop.
type Hub struct {
	Counts Counts

	node   *Node
	limits *limits.Limits
	traces *trace.Set
	shard  int32
	host   Host
	// cluster is nil for a lone node.
	cluster Cluster
	clock   *alarm.Clock
	desk    *stream.Desk

	sessions map[string]*Session
	// conns has every open connection; each knows its index.
	conns []*Conn
	// connected has those that are past CONNACK, in the order of their client IDs.
	connected *btree.BTreeG[*Conn]
	// errands has what to call if a connection closes while it is heldForOperator.
	errands map[*Conn]func(error)
	// successors wait for a connection to close.
	successors map[*Conn][]func()
	intake     intake
	unfinished unfinished
	// unwritten counts the changes that the Table has yet to confirm.
	unwritten int
	// onceWritten are called when this turn's changes are durable.
	onceWritten []func()
	moves       map[string]*move
	// proposed are the groups that sessions of a cluster are about to join.
	proposed map[*Session][]string
	seats    map[uint64]*seat
	lastSeat uint64
	draining bool
	// credit is the messages that it has taken from the Allowance, and not yet used.
	credit int

	reviews reviews
	// screening counts the connections that have one, and memos is the size of theirs.
	screening, memos int

	// Scratch space for the packet in hand.
	inbound                     message.Message
	inboundProps, outboundProps codec.Properties
	key                         []byte

	_ [64]byte // so that no cache line is shared with another loop's Hub
}

// NewHub returns the empty Hub of one shard.
func NewHub(node *Node, shard int, host Host, cluster Cluster, clock *alarm.Clock, desk *stream.Desk) *Hub {
	return &Hub{
		node: node, limits: &node.Limits, traces: node.Traces, shard: int32(shard), host: host, cluster: cluster, clock: clock, desk: desk,
		sessions: map[string]*Session{}, moves: map[string]*move{}, seats: map[uint64]*seat{}, proposed: map[*Session][]string{},
		connected: newRoster(), errands: map[*Conn]func(error){}, successors: map[*Conn][]func(){},
		unfinished: unfinished{held: map[*Conn]int64{}},
		intake:     intake{lanes: make([]lane, node.Partitions), trailing: map[string]uint64{}},
	}
}

// Drain stops taking packets, so that what was taken can be acknowledged and
// delivered before Shutdown.
func (h *Hub) Drain() {
	h.draining = true
	for _, c := range h.conns {
		c.hold(heldForShutdown)
	}
}

// Shutdown closes every connection. A cluster tells its clients to move.
func (h *Hub) Shutdown() {
	h.draining = true
	reason := codec.ServerShuttingDown
	if h.cluster != nil {
		reason = codec.UseAnotherServer
	}
	for len(h.conns) > 0 {
		h.conns[len(h.conns)-1].fail(reason, control.ShuttingDown, "")
	}
	h.desk.SaveAll()
}

// write changes the Table, and calls done, if it is not nil, once that is durable.
func (h *Hub) write(done func(), changes ...storage.Change) {
	h.unwritten += len(changes)
	h.host.Write(changes, func() {
		h.unwritten -= len(changes)
		if done != nil {
			done()
		}
	})
}
