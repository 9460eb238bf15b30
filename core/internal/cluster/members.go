package cluster

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
)

// beatsPerLease is how many heartbeats a node sends in one lease.
const beatsPerLease = 6

// Members is the nodes that are alive. A node enters it before any other write,
// and leaves it only after its last: by its own hand, or fenced by another.
type Members struct {
	env   *Env
	name  string
	lease time.Duration
	// logs are fenced beside the Table.
	logs    []string
	changed func()
	hurry   flow.Signal

	mu    sync.RWMutex
	nodes map[uint64]*member
	// working are the nodes that take a share of the partitions, in order.
	working []uint64
	works   bool
	reach   reach
	// beatAt is when the last heartbeat that got through was sent.
	beatAt time.Time
}

type member struct {
	name    string
	works   bool
	reach   reach
	heardAt time.Time
	fencing bool
}

// NewMembers returns Members for a node of the given name, which is for people
// only. changed is called, and must be quick, whenever a node comes or goes or
// starts or stops working.
func NewMembers(env *Env, name string, lease time.Duration, logs []string, changed func()) *Members {
	return &Members{
		env: env, name: name, lease: lease, logs: logs, changed: changed,
		hurry: flow.NewSignal(), nodes: map[uint64]*member{},
	}
}

func nodeKey(node uint64) string { return string(binary.BigEndian.AppendUint64(nil, node)) }

func parseNodeKey(key string) (uint64, error) {
	if len(key) != 8 {
		return 0, fmt.Errorf("%w: the key names no node", storage.ErrCorrupt)
	}
	return binary.BigEndian.Uint64([]byte(key)), nil
}

// Join enters this node, which takes no partitions until SetWorking. The watch
// lasts as long as life.
func (m *Members) Join(ctx, life context.Context) error {
	if err := m.env.watch(life, storage.Members, m.apply); err != nil {
		return err
	}
	return m.beat(ctx)
}

func (m *Members) apply(change storage.Change) error {
	node, err := parseNodeKey(change.Key)
	if err != nil {
		return err
	}
	m.mu.Lock()
	known := m.nodes[node]
	news := (known == nil) != (len(change.Value) == 0)
	if len(change.Value) == 0 {
		delete(m.nodes, node)
	} else {
		// Whoever wrote it is alive, however little of it can be read.
		r := pack.ReadVersion(change.Value, recordVersion)
		heard := &member{name: r.Text(), works: r.Flag(), heardAt: time.Now()}
		if r.More() {
			heard.reach = reach{cutOff: r.Flag(), passes: r.Number()}
		}
		if err = r.Err(); known != nil {
			news, heard.fencing = known.works != heard.works, known.fencing
		}
		m.nodes[node], known = heard, heard
	}
	if news {
		m.working = slices.DeleteFunc(slices.Sorted(maps.Keys(m.nodes)), func(n uint64) bool { return !m.nodes[n].works })
	}
	members := len(m.nodes)
	m.mu.Unlock()
	if news {
		switch {
		case node == m.env.Self:
		case len(change.Value) == 0:
			m.env.Logger.Info("a node has left the cluster", "node", known.name, "nodes", members)
		case known.works:
			m.env.Logger.Info("a node is in the cluster", "node", known.name, "nodes", members)
		}
		m.changed()
	}
	return err
}

func (m *Members) beat(ctx context.Context) error {
	m.mu.RLock()
	record := pack.Flag(pack.Bytes([]byte{recordVersion}, m.name), m.works)
	if m.reach != (reach{}) {
		record = pack.Number(pack.Flag(record, m.reach.cutOff), m.reach.passes)
	}
	m.mu.RUnlock()
	sent := time.Now()
	if err := m.env.write(ctx, storage.Change{Space: storage.Members, Key: nodeKey(m.env.Self), Value: record}); err != nil {
		return err
	}
	m.mu.Lock()
	m.beatAt = sent
	m.mu.Unlock()
	return m.env.CatchUp(ctx, storage.Members)
}

// Run sends heartbeats until ctx ends, and buries the nodes that send none.
//
// Silence counts only while this node's own heartbeats get through. So an outage
// of the Table, in which every node is silent, costs nobody its place.
func (m *Members) Run(ctx context.Context) {
	ticker := time.NewTicker(m.lease / beatsPerLease)
	defer ticker.Stop()
	var burying sync.WaitGroup
	defer burying.Wait()
	steadySince, lastBeat := time.Now(), time.Now()
	for {
		select {
		case <-ticker.C:
		case <-m.hurry:
		case <-ctx.Done():
			return
		}
		began := time.Now()
		if m.beat(ctx) != nil {
			return
		}
		if time.Since(lastBeat) > m.lease/2 {
			steadySince = time.Now()
		}
		if lastBeat = began; began.Sub(steadySince) >= m.lease {
			for node, name := range m.silentSince(began.Add(-m.lease)) {
				burying.Go(func() { m.bury(ctx, node, name) })
			}
		}
	}
}

func (m *Members) silentSince(t time.Time) map[uint64]string {
	m.mu.Lock()
	defer m.mu.Unlock()
	silent := map[uint64]string{}
	for node, other := range m.nodes {
		if node != m.env.Self && !other.fencing && other.heardAt.Before(t) {
			other.fencing, silent[node] = true, other.name
		}
	}
	return silent
}

func (m *Members) bury(ctx context.Context, node uint64, name string) {
	m.env.Logger.Warn("a node has been silent for a whole lease; declaring it dead", "node", name, "lease", m.lease)
	// These fail only if ctx ends.
	if m.env.Retry(ctx, func() error { return m.env.Shared.Fence(ctx, node, m.logs...) }) == nil && m.outlastTrust(ctx, node) == nil {
		_ = m.env.write(ctx, storage.Change{Space: storage.Members, Key: nodeKey(node)})
	}
}

// trust is how long after sending a heartbeat a node may count on being a member.
func (m *Members) trust() time.Duration { return m.lease / 2 }

// outlastTrust waits only if a heartbeat has slipped in just before the fence.
func (m *Members) outlastTrust(ctx context.Context, node uint64) error {
	if err := m.env.CatchUp(ctx, storage.Members); err != nil {
		return err
	}
	var left time.Duration
	m.mu.RLock()
	if fenced := m.nodes[node]; fenced != nil {
		left = m.trust() - time.Since(fenced.heardAt)
	}
	m.mu.RUnlock()
	return flow.Sleep(ctx, left)
}

// SetWorking says whether this node takes a share of the partitions.
func (m *Members) SetWorking(works bool) {
	m.mu.Lock()
	m.works = works
	m.mu.Unlock()
	m.hurry.Nudge()
}

// Leave removes this node. Run must have returned, and every other write too.
func (m *Members) Leave(ctx context.Context) error {
	return m.env.write(ctx, storage.Change{Space: storage.Members, Key: nodeKey(m.env.Self)})
}

// Alive reports whether a node is a member in the local view, which may not yet
// have one that has just joined.
func (m *Members) Alive(node uint64) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return m.nodes[node] != nil
}

func (m *Members) all() []uint64 {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.Sorted(maps.Keys(m.nodes))
}

// Count returns how many members the local view has, or 1 while it has none.
func (m *Members) Count() int {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return max(1, len(m.nodes))
}

// Spaced returns how often each node should do what costs more with every member.
// It is usual up to 20 nodes, and then grows so that the total does not with their square.
func (m *Members) Spaced(usual time.Duration) time.Duration {
	return max(usual, usual*time.Duration(m.Count())/20)
}

// others returns the other members' names. One that is shared, as it is for a
// while after a node has crashed and come back, has the member's number added.
func (m *Members) others() map[uint64]string {
	m.mu.RLock()
	defer m.mu.RUnlock()
	names, taken := map[uint64]string{}, map[string]bool{m.name: true}
	heardLater := func(a, b uint64) int { return m.nodes[b].heardAt.Compare(m.nodes[a].heardAt) }
	for _, node := range slices.SortedFunc(maps.Keys(m.nodes), heardLater) {
		if name := m.nodes[node].name; node != m.env.Self {
			if names[node] = name; taken[name] {
				names[node] = fmt.Sprintf("%s#%x", name, node)
			}
			taken[name] = true
		}
	}
	return names
}

// Gone reports whether a node that is known to have been a member is one no more.
func (m *Members) Gone(ctx context.Context, node uint64) (bool, error) {
	if m.Alive(node) {
		return false, nil
	}
	err := m.env.CatchUp(ctx, storage.Members)
	return err == nil && !m.Alive(node), err
}

// ConfirmSelf fails unless this node was a member when it was called.
func (m *Members) ConfirmSelf(ctx context.Context) error {
	if err := m.env.CatchUp(ctx, storage.Members); err != nil {
		return err
	}
	if !m.Alive(m.env.Self) {
		return storage.ErrFenced
	}
	return nil
}

// ConfirmLease is ConfirmSelf for a busy path. It asks nobody while the last
// heartbeat is too recent for any node to have removed this one.
func (m *Members) ConfirmLease(ctx context.Context) error {
	m.mu.RLock()
	recent := time.Since(m.beatAt) < m.trust()
	m.mu.RUnlock()
	if recent {
		return nil
	}
	return m.ConfirmSelf(ctx)
}

// Assigned reports whether a partition falls to this node. Nodes whose views
// differ may both think so; a claim decides between them.
func (m *Members) Assigned(partition int) bool {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return len(m.working) > 0 && m.working[partition%len(m.working)] == m.env.Self
}
