package cluster

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
)

// In Settings, each followed by a node's key.
const (
	noticePrefix = "purge-notice/"
	pledgePrefix = "purge-pledge/"
)

// Purger deletes expired retained messages. The Table has no conditional write, so a
// delete could erase what another node has just stored. The node that purges therefore
// first writes a notice of the topics. Every node finishes its writes and pledges to
// make none to those topics while the notice stands. Only then are they looked at
// again, and deleted.
type Purger struct {
	env     *Env
	members *Members
	wake    flow.Signal
	// purging guards rounds.
	purging flow.Lock
	rounds  uint64

	mu      sync.Mutex
	notices map[uint64]notice
	pledges map[uint64][]round
	// changes counts those to the two, and to the members.
	changes flow.Watermark
	// writing has the writes that began since the last pledge.
	writing *sync.WaitGroup
}

// round names a notice.
type round struct{ node, number uint64 }

type notice struct {
	number uint64
	topics map[string]bool
}

// NewPurger returns one that is yet to Start.
func NewPurger(env *Env, members *Members) *Purger {
	return &Purger{
		env: env, members: members, wake: flow.NewSignal(), purging: flow.NewLock(),
		notices: map[uint64]notice{}, pledges: map[uint64][]round{}, writing: new(sync.WaitGroup),
	}
}

func purgeRecord(prefix string, node uint64, value []byte) storage.Change {
	return storage.Change{Space: storage.Settings, Key: prefix + nodeKey(node), Value: value}
}

// Start answers notices until life ends. It must come after the node has joined, and
// return before the first Write.
func (p *Purger) Start(ctx, life context.Context) error {
	if err := p.env.watch(life, storage.Settings, p.apply); err != nil {
		return err
	}
	p.env.Go(func() { p.answer(life) })
	return p.env.CatchUp(ctx, storage.Settings)
}

// Write calls write, which stores retained messages, once no notice has their topics.
func (p *Purger) Write(ctx context.Context, changes []storage.Change, write func() error) error {
	for {
		p.mu.Lock()
		writing, seen := p.writing, p.changes.Load()
		if !p.noticed(changes) {
			writing.Add(1)
			p.mu.Unlock()
			err := write()
			writing.Done()
			return err
		}
		p.mu.Unlock()
		if err := p.changes.Await(ctx, seen+1); err != nil {
			return err
		}
	}
}

func (p *Purger) noticed(changes []storage.Change) bool {
	for _, n := range p.notices {
		if slices.ContainsFunc(changes, func(change storage.Change) bool { return n.topics[change.Key] }) {
			return true
		}
	}
	return false
}

// NodesChanged ends the waits for nodes that have left.
func (p *Purger) NodesChanged() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.changed()
}

func (p *Purger) changed() {
	p.changes.Raise(p.changes.Load() + 1)
	p.wake.Nudge()
}

func (p *Purger) apply(change storage.Change) error {
	key, isNotice := strings.CutPrefix(change.Key, noticePrefix)
	key, isPledge := strings.CutPrefix(key, pledgePrefix)
	if isNotice == isPledge {
		return nil
	}
	node, err := parseNodeKey(key)
	if err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	defer p.changed()
	if isNotice {
		delete(p.notices, node)
	} else {
		delete(p.pledges, node)
	}
	if len(change.Value) == 0 {
		return nil
	}
	r := pack.ReadVersion(change.Value, recordVersion)
	for isPledge && r.More() {
		p.pledges[node] = append(p.pledges[node], round{r.Number(), r.Number()})
	}
	if isNotice {
		n := notice{r.Number(), map[string]bool{}}
		for r.More() {
			n.topics[r.Text()] = true
		}
		if r.Err() == nil { // otherwise it gets no pledge
			p.notices[node] = n
		}
	}
	return r.Err()
}

// answer keeps this node's pledge in step with the notices, and removes the records
// of nodes that are gone.
func (p *Purger) answer(ctx context.Context) {
	for pledged := []byte(nil); ; {
		select {
		case <-p.wake:
		case <-ctx.Done():
			return
		}
		p.mu.Lock()
		nodes, earlier := slices.Sorted(maps.Keys(p.notices)), p.writing
		var pledge []byte
		for i, node := range nodes {
			if i == 0 {
				pledge, p.writing = []byte{recordVersion}, new(sync.WaitGroup)
			}
			pledge = pack.Number(pack.Number(pledge, node), p.notices[node].number)
		}
		nodes = append(nodes, slices.Sorted(maps.Keys(p.pledges))...)
		p.mu.Unlock()

		var changes []storage.Change
		if pledge != nil {
			earlier.Wait()
		}
		if !slices.Equal(pledge, pledged) {
			changes, pledged = append(changes, purgeRecord(pledgePrefix, p.env.Self, pledge)), pledge
		}
		for _, node := range nodes {
			if gone, _ := p.members.Gone(ctx, node); gone { // it fails only if ctx ends
				changes = append(changes, purgeRecord(noticePrefix, node, nil), purgeRecord(pledgePrefix, node, nil))
			}
		}
		if p.env.write(ctx, changes...) != nil {
			return
		}
	}
}
