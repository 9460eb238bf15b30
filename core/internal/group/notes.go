// Package group runs shared subscriptions. A group has one backlog, and lends
// each message to a member when that member has room for it. Group and members
// may live on different event loops, so they talk only through Notes and Loans.
//
// A QoS 2 loan must reach no second member (MQTT-4.8.2-4), so the group saves
// who has it before lending it. Loans are numbered and a member takes them in
// order, so one number, the last QoS 2 loan that it took, tells the group after
// a disconnect or a crash which loans are the member's and which are free again.
package group

import (
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

// Seat is one stay of a connected session in a group.
type Seat struct {
	// Node is 0 outside a cluster.
	Node   uint64
	Shard  int32
	Number uint64
}

// Terms say who joins, and for what.
type Terms struct {
	ClientID   string
	Session    storage.MailboxID
	Persistent bool
	// Epoch is that of its connection. A later one replaces an earlier.
	Epoch uint64
	// QoS is the highest that it takes, and Window how many loans it may hold.
	// With none, it is welcomed only once the group has saved what its Join tells.
	QoS    byte
	Window uint16
}

// NoteKind says what a Note tells.
type NoteKind byte

// The kinds of Note.
const (
	// Join asks for loans, or changes the terms.
	Join NoteKind = iota
	// Settle says that the member is done with a loan.
	Settle
	// Pause asks for no more loans.
	Pause
	// Leave gives back the loans that the member has not settled or taken.
	Leave
	// Unsubscribe says that a session is no longer a member in the Routes.
	Unsubscribe
)

// Note is a word from a member to its group.
type Note struct {
	Group *dispatch.Destination
	Seat  Seat
	Kind  NoteKind
	// Terms come with Join.
	Terms *Terms
	// Loan is the one settled, or for Join and Leave the last QoS 2 loan taken.
	Loan uint64
}

func (n Note) parts() bool { return n.Kind == Join && n.Terms.Window == 0 }

// Welcome is the Number of the empty Loan that answers a Join.
const Welcome = 0

// Loan is a message lent to a member.
type Loan struct {
	Seat   Seat
	Number uint64
	// QoS is what to deliver it at.
	QoS  byte
	Body []byte
}

// Host carries out a group's effects.
type Host interface {
	// Lend passes a loan to its member's event loop, in order.
	Lend(loan Loan)
	// Drop counts messages that name will not get.
	Drop(name string, cause control.Cause, topic []byte, count int)
	// Term returns the epoch under which this node runs a group, if it does.
	Term(name string) (term uint64, leads bool)
	// Alive reports whether a node is still in the cluster.
	Alive(node uint64) bool
	// Report tells the operator of damaged data.
	Report(name string, err error)
}

// Strategy is how a group chooses a member.
type Strategy string

// The strategies.
const (
	// ByClientType is ByPublisher for a group founded by a persistent
	// APPLICATION client, and RoundRobin otherwise.
	ByClientType Strategy = ""
	RoundRobin   Strategy = "round_robin"
	// ByPublisher keeps each publisher's messages with one member.
	ByPublisher Strategy = "by_publisher"
)
