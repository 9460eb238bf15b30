// Package memory is a cluster's storage within one process, for simulations.
//
// It is as unkind as the contract of the seams allows: calls are slow, fail
// before or after they take effect, and land late; views trail; servers go away;
// nodes freeze. Each such choice follows from a seed, from what is called and from
// the time, and not from the order of the calls. It is meant for the clock of
// testing/synctest.
package memory

import (
	"context"
	"sync"

	"github.com/weirmq/weir/core/internal/storage"
)

// System is a server that can go away.
type System int

// Kafka has the Log and the Table, and Redis the Store.
const (
	Kafka System = iota
	Redis
)

func (s System) String() string { return [...]string{"Kafka", "Redis"}[s] }

// Cluster is what the servers hold.
type Cluster struct {
	faults   Faults
	up       [2]Gate
	timeline timeline

	mu         sync.Mutex
	lastWriter uint64
	fenced     map[fence]bool
	logs       map[string][]*partition
	lanes      map[laneID]*lane
	boxes      map[storage.Mailbox]*box
}

// fence bars a writer from a log, or from the Table if that has no name.
type fence struct {
	writer uint64
	log    string
}

// New returns an empty Cluster.
func New(faults Faults) *Cluster {
	c := &Cluster{
		faults: faults, fenced: map[fence]bool{}, logs: map[string][]*partition{},
		lanes: map[laneID]*lane{}, boxes: map[storage.Mailbox]*box{},
		timeline: timeline{taken: map[int64]struct{}{}},
	}
	for space := storage.Sessions; space <= storage.LastSpace; space++ {
		for _, id := range lanesOf(space) {
			c.lanes[id] = &lane{}
		}
	}
	return c
}

// SetAway begins or ends an outage for every node.
func (c *Cluster) SetAway(system System, away bool) { c.up[system].Set(!away) }

// Node is one opening of a Cluster.
type Node struct {
	// Awake is shut to freeze the node: its calls hang, and those that were on
	// their way take effect once it opens.
	Awake Gate

	cluster *Cluster
	writer  uint64
	reaches [2]Gate
	views   map[storage.Space]*view
	// confirmed counts the Writes that succeeded, under the Cluster's lock.
	confirmed int

	close     context.CancelFunc
	following sync.WaitGroup
}

// Open returns a new writer, whose view of the Table starts empty.
func (c *Cluster) Open() *Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastWriter++
	// Writers are in no useful order.
	n := &Node{cluster: c, writer: c.lastWriter | Roll(c.faults.Seed, "writer", c.lastWriter)<<48, views: map[storage.Space]*view{}}
	ctx, cancel := context.WithCancel(context.Background())
	n.close = cancel
	for space := storage.Sessions; space <= storage.LastSpace; space++ {
		v := &view{}
		n.views[space] = v
		for _, id := range lanesOf(space) {
			f := &follower{id: id, lane: c.lanes[id], start: c.lanes[id].compacted, next: c.lanes[id].compactedTo}
			v.followers = append(v.followers, f)
			n.following.Go(func() { n.follow(ctx, v, f) })
		}
	}
	return n
}

// Seams returns the node's storage.
func (n *Node) Seams() storage.Seams {
	return storage.Seams{Log: log{n}, Table: table{n}, Store: store{n}, Shared: shared{n}}
}

// SetAway begins or ends an outage for this node alone.
func (n *Node) SetAway(system System, away bool) { n.reaches[system].Set(!away) }

// Close stops the node's view from following the Table.
func (n *Node) Close() {
	n.close()
	n.following.Wait()
}

type shared struct{ *Node }

func (s shared) Writer() uint64 { return s.writer }

// Fence is not atomic: it reaches the Table and each log in turn.
func (s shared) Fence(ctx context.Context, writer uint64, logs ...string) error {
	for _, name := range append([]string{""}, logs...) {
		err := s.write(ctx, Kafka, "fence "+name, writer, 1, func(int) error {
			s.cluster.fenced[fence{writer, name}] = true
			for _, p := range s.cluster.logs[name] {
				p.end++ // the marker leaves a gap
				p.grown.raise()
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
