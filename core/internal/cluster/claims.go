package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
)

// standoff is how long two claims that both wait are left so, before the older
// gives way. A holder lets go much sooner, so clocks that differ rarely matter.
const standoff = time.Second

// Claims gives each name to at most one live node.
//
// A node writes a key of its own for the name, catches up, and holds the name if
// it finds no other live node's key. Of two that do so at once, at least one sees
// the other. One that finds a key writes its own again, to insist. That evicts a
// holder, which removes its key once its work is stored. The first write evicts
// nobody, since an outage may deliver it long after its client has given up.
type Claims struct {
	env     *Env
	members *Members
	wake    flow.Signal

	mu  sync.Mutex
	own map[string]*claim
	// changes are yet to be written, and then the names in stale examined.
	changes []storage.Change
	stale   map[string]struct{}
	// contested wait for another node.
	contested map[string]struct{}
	asked     uint64
	written   flow.Watermark
}

// Claim asks for a name. Its functions must be quick.
type Claim struct {
	Name string
	// Polite gives up at once if anyone else has a claim, and evicts nobody.
	Polite bool
	// Age is how long ago the client asked.
	Age time.Duration
	// Identity, unless it is 0, gives way to a claim that Reserves the name for another.
	Identity uint32
	Reserves bool
	// Answer is called once. Release must follow if it is granted.
	Answer func(granted bool)
	// Evicted, if set, may be called once after that.
	Evicted func(name string)
}

type claim struct {
	Claim
	madeAt time.Time
	// ticket is the value of asked that includes its key.
	ticket         uint64
	insisted, held bool
}

func (c *claim) record(self uint64) storage.Change {
	value := pack.Number(pack.Flag([]byte{recordVersion}, !c.insisted), c.madeAt.UnixNano())
	value = pack.Flag(pack.Number(pack.Flag(value, c.Polite), c.Identity), c.Reserves)
	return storage.Change{Key: claimKey(c.Name, self), Value: value}
}

// rival is another node's claim.
type rival struct {
	node uint64
	// A polite one has not insisted yet, and a visitor never will.
	polite, visitor bool
	madeAt          int64
	identity        uint32
	reserves        bool
}

// parseRival cannot fail: a key is a claim, however little of its value can be read.
func parseRival(node uint64, value []byte) rival {
	r := pack.ReadVersion(value, recordVersion)
	return rival{node: node, polite: r.Flag(), madeAt: int64(r.Number()), visitor: r.Flag(), identity: uint32(r.Number()), reserves: r.Flag()}
}

// NewClaims returns a node's Claims.
func NewClaims(env *Env, members *Members) *Claims {
	return &Claims{
		env: env, members: members, wake: flow.NewSignal(),
		own: map[string]*claim{}, stale: map[string]struct{}{}, contested: map[string]struct{}{},
	}
}

// LeadName is the name to claim for a partition. No client ID has a NUL.
func LeadName(partition int) string { return fmt.Sprintf("\x00%d", partition) }

func isLeadName(name string) bool { return strings.HasPrefix(name, "\x00") }

func claimKey(name string, node uint64) string { return name + "\x00" + nodeKey(node) }

func parseClaimKey(key string) (name string, node uint64, err error) {
	cut := max(0, len(key)-8)
	node, err = parseNodeKey(key[cut:])
	return key[:max(0, cut-1)], node, err
}

// Start follows the others' claims and serves this node's until life ends.
func (c *Claims) Start(life context.Context) error {
	c.env.Go(func() { c.run(life) })
	return c.env.watch(life, storage.Claims, func(change storage.Change) error {
		name, node, err := parseClaimKey(change.Key)
		c.mu.Lock()
		defer c.mu.Unlock()
		if node != c.env.Self && c.own[name] != nil {
			c.stale[name] = struct{}{}
			c.wake.Nudge()
		}
		return err
	})
}

// Acquire makes a claim on a name on which this node has none.
func (c *Claims) Acquire(request Claim) {
	own := &claim{Claim: request, madeAt: time.Now().Add(-request.Age)}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.change(own.record(c.env.Self))
	own.ticket = c.asked
	c.own[request.Name], c.stale[request.Name] = own, struct{}{}
}

// Relent makes a claim Polite, as whoever wanted the name has gone.
func (c *Claims) Relent(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if own := c.own[name]; own != nil {
		own.Polite = true
	}
}

// Release ends a claim, granted or not.
func (c *Claims) Release(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.release(name)
}

func (c *Claims) release(name string) {
	delete(c.own, name)
	delete(c.contested, name)
	c.change(storage.Change{Key: claimKey(name, c.env.Self)})
}

func (c *Claims) change(change storage.Change) {
	change.Space = storage.Claims
	c.changes = append(c.changes, change)
	c.asked++
	c.wake.Nudge()
}

// Close refuses the claims that still wait, and returns once all is written.
func (c *Claims) Close(ctx context.Context) error {
	c.mu.Lock()
	for name, own := range c.own {
		if !own.held {
			c.release(name)
			own.Answer(false)
		}
	}
	asked := c.asked
	c.mu.Unlock()
	return c.written.Await(ctx, asked)
}

// Reconsider examines the contested claims again, as a node may have died.
func (c *Claims) Reconsider() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.contested) > 0 {
		maps.Copy(c.stale, c.contested)
		c.wake.Nudge()
	}
}

func (c *Claims) run(ctx context.Context) {
	c.env.Go(func() {
		for flow.Sleep(ctx, standoff/2) == nil {
			c.Reconsider()
		}
	})
	for {
		select {
		case <-c.wake:
		case <-ctx.Done():
			return
		}
		c.mu.Lock()
		changes, asked, names := c.changes, c.asked, slices.Sorted(maps.Keys(c.stale))
		c.changes, c.stale = nil, map[string]struct{}{}
		c.mu.Unlock()
		if c.env.write(ctx, changes...) != nil {
			return
		}
		c.written.Raise(asked)
		if len(names) > 0 && c.env.CatchUp(ctx, storage.Claims) != nil {
			return
		}
		var dead []uint64
		for _, name := range names {
			if c.env.Retry(ctx, func() error { return c.examine(ctx, name, asked, &dead) }) != nil {
				return
			}
		}
	}
}

// examine decides on one claim from a view that has the first written changes.
// dead remembers the nodes that were found to be gone.
func (c *Claims) examine(ctx context.Context, name string, written uint64, dead *[]uint64) error {
	var all, live []rival
	err := c.env.Each(ctx, storage.Claims, name+"\x00", func(key, value []byte) {
		if of, node, _ := parseClaimKey(string(key)); of == name && node != c.env.Self {
			all = append(all, parseRival(node, value))
		}
	})
	for _, other := range all {
		gone := slices.Contains(*dead, other.node)
		if !gone && err == nil {
			if gone, err = c.members.Gone(ctx, other.node); gone {
				*dead = append(*dead, other.node)
			}
		}
		if !gone {
			live = append(live, other)
		}
	}
	if err != nil {
		return err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	own := c.own[name]
	if own == nil || own.ticket > written {
		return nil
	}
	switch own.decide(live, c.env.Self, time.Now()) {
	case wait:
		c.contested[name] = struct{}{}
		if !own.insisted {
			own.insisted = true
			c.change(own.record(c.env.Self))
		}
	case grant:
		// This node's key now says, in their place, that the client needs seeing to.
		for _, other := range all {
			c.change(storage.Change{Key: claimKey(name, other.node)})
		}
		delete(c.contested, name)
		own.Answer(true)
		own.held, own.Answer = true, nil
	case refuse:
		c.release(name)
		own.Answer(false)
	case evict:
		own.Evicted(name)
		own.Evicted = nil
	case keep:
	}
	return nil
}

type decision int

const (
	keep decision = iota
	wait
	grant
	refuse
	evict
)

// decide is the whole rule, given the claims of other live nodes.
func (c *claim) decide(rivals []rival, self uint64, now time.Time) decision {
	insists := func(r rival) bool { return !r.polite }
	newer := func(r rival) bool {
		return !r.visitor && cmp.Or(cmp.Compare(r.madeAt, c.madeAt.UnixNano()), cmp.Compare(r.node, self)) > 0
	}
	excludes := func(r rival) bool { return r.reserves && c.Identity != 0 && r.identity != c.Identity }
	switch {
	case c.held && c.Evicted != nil && slices.ContainsFunc(rivals, insists):
		return evict
	case c.held:
		return keep
	case len(rivals) == 0:
		return grant
	case c.Polite || slices.ContainsFunc(rivals, excludes) || now.Sub(c.madeAt) >= standoff && slices.ContainsFunc(rivals, newer):
		return refuse
	default:
		return wait
	}
}
