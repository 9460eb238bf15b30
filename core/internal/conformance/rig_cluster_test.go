package conformance

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/cluster"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/engine"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/storage"
)

// longLease keeps a busy machine from burying a node. The rig buries those it kills.
const longLease = 10 * time.Minute

// startCluster is startWith for a test that has no meaning on a lone node.
func startCluster(t *testing.T, s setup) *broker {
	t.Helper()
	if !clustered {
		t.Skip("needs a cluster")
	}
	return startWith(t, s)
}

func (b *broker) occupySite() {
	b.t.Helper()
	b.nodes = cmp.Or(b.nodes, 2)
	b.site = takeSite(b.t)
	b.t.Logf("on a cluster of %d nodes, %s", b.nodes, b.site.name)
	b.balancer = &balancer{
		packetSize: limits.WithDefaults(b.limits).PacketSize, oneNode: b.oneNode,
		latest: b.layout / len(layouts) % b.nodes, served: map[string]int{}, chosen: map[string]int{},
	}
}

// bootCluster returns once the nodes have shared out the work, and have seen to
// the clients of those that were killed.
func (b *broker) bootCluster() {
	b.t.Helper()
	b.engine = make(engines, b.nodes)
	b.must("bury the dead", b.site.buryAll())
	b.must("open storage", b.site.open(b.nodes))
	b.must("start the nodes", atOnce(b.nodes, b.startNode))
	b.awaitLeads()
	b.awaitUnclaimed("")
}

// awaitUnclaimed waits until no node has a client whose ID has a prefix.
func (b *broker) awaitUnclaimed(prefix string) {
	b.t.Helper()
	b.await("the clients of departed nodes are seen to", func() bool {
		return !slices.ContainsFunc(b.site.keys(storage.Claims), func(key string) bool { return key[0] != 0 && strings.HasPrefix(key, prefix) })
	})
}

// awaitCheckpoints waits until nothing that is in the log can be dispatched again. A
// new sink would take what the site's earlier tests have left there.
func (b *broker) awaitCheckpoints() {
	b.t.Helper()
	ctx := context.Background()
	partitions, err := b.site.own.seams.Log.Open(ctx, messageLog, sitePartitions)
	b.must("open the log", err)
	for i, partition := range partitions {
		end, err := partition.End(ctx)
		b.must("find the log's end", err)
		b.await("the log's end has a checkpoint", func() bool {
			cursor, err := b.site.table().Get(ctx, storage.Cursors, fmt.Sprint(messageLog, "/", i))
			return err == nil && dispatch.CheckpointOffset(cursor) >= end
		})
	}
}

// logsNamed returns the cluster's logs whose names have a prefix.
func (b *broker) logsNamed(prefix string) []string {
	b.t.Helper()
	names, err := b.site.own.kafka.Logs(context.Background())
	b.must("list the logs", err)
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) })
}

func (b *broker) startNode(node int) (err error) {
	name := fmt.Sprint("node-", node)
	b.engine[node], err = b.startEngine(engine.Config{
		Seams: b.site.nodes[node].newSeams(), Partitions: sitePartitions,
		NodeName: name, Lease: cmp.Or(b.lease, longLease), Logger: b.logger.With("in", name),
	})
	return err
}

// awaitLeads waits until each partition is led by the node that it falls to.
func (b *broker) awaitLeads() {
	b.t.Helper()
	b.balancer.setNodes(b.engine)
	writers := b.writers()
	slices.Sort(writers)
	b.must("catch up", b.site.catchUp(storage.Claims))
	b.await("the partitions have their leads", func() bool {
		claims := b.site.keys(storage.Claims)
		for partition := range sitePartitions {
			name, writer := cluster.LeadName(partition)+"\x00", writers[partition%len(writers)]
			claimed := slices.DeleteFunc(slices.Clone(claims), func(key string) bool { return !strings.HasPrefix(key, name) })
			if !slices.Equal(claimed, []string{name + memberKey(writer)}) || b.lead(partition) != writer {
				return false
			}
		}
		return true
	})
}

// writers identifies the running nodes.
func (b *broker) writers() (writers []uint64) {
	for node, e := range b.engine {
		if e != nil {
			writers = append(writers, b.site.nodes[node].kafka.Writer())
		}
	}
	return writers
}

func (b *broker) lead(partition int) (writer uint64) {
	b.t.Helper()
	value, err := b.site.table().Get(context.Background(), storage.Routes, fmt.Sprint("lead/", partition))
	b.must("read a lead", err)
	lead, _ := dispatch.ParsePresence(value) // there may be none yet
	return lead.Node
}

// nodeRunning returns the node that runs a shared group.
func (b *broker) nodeRunning(filter string) int {
	b.t.Helper()
	return b.nodeLeading(dispatch.Place(filter, sitePartitions))
}

func (b *broker) nodeLeading(partition int) int {
	b.t.Helper()
	lead := b.lead(partition)
	return slices.IndexFunc(b.site.nodes, func(n *backend) bool { return n != nil && n.kafka.Writer() == lead })
}

// at has the next connection of a client ID go to a node.
func (b *broker) at(node int, clientID string) string {
	b.balancer.sendTo(node, clientID)
	return clientID
}

// takeDown stops sending clients to a node, and returns it.
func (b *broker) takeDown(node int) *engine.Engine {
	e := b.engine[node]
	b.engine[node] = nil
	b.balancer.setNodes(b.engine)
	return e
}

// stopNode ends one node gracefully.
func (b *broker) stopNode(node int) {
	b.t.Helper()
	backend := b.site.retire(node)
	b.stopEngines(engines{b.takeDown(node)})
	b.must("close storage", backend.close())
}

// killNode ends one node at once. Unless the test has chosen a lease, the others
// need not wait for that.
func (b *broker) killNode(node int) {
	b.t.Helper()
	b.takeDown(node).Abort()
	if b.lease == 0 {
		b.must("bury the dead", b.site.bury(node))
	} else {
		b.must("close storage", b.site.retire(node).close())
	}
}

// addNode starts a node again, and does not wait for it to be given work.
func (b *broker) addNode(node int) {
	b.t.Helper()
	b.must("open storage", b.site.open(b.nodes))
	b.must("start a node", b.startNode(node))
	b.balancer.setNodes(b.engine)
}
