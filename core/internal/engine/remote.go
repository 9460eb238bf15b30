package engine

import (
	"maps"
	"slices"
	"sync/atomic"

	"github.com/weirmq/weir/core/internal/cluster"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/group"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/storage"
)

// remote is a shard's side of the cluster. It implements session.Cluster.
type remote struct {
	shard *shard
	*member
	lookups *flow.Queue[lookup]
	// loading counts the claims that are granted and that the Hub has yet to hear of.
	loading atomic.Int64
	evict   func(clientID string)
	// terms has the term of each partition that this node leads, and otherwise 0.
	terms   []uint64
	letters map[uint64]*cluster.Letter // by node
}

// lookup reads the Table once that has caught up, and returns what to do on the loop.
type lookup func() (answer func())

func newRemote(s *shard) *remote {
	e := s.engine
	r := &remote{
		shard: s, member: e.cluster, lookups: flow.NewQueue[lookup](),
		terms: make([]uint64, e.node.Partitions), letters: map[uint64]*cluster.Letter{},
	}
	// Through the same queue as the grant, so that it cannot overtake that.
	r.evict = func(clientID string) { r.lookups.Push(func() func() { return func() { s.hub.Evict(clientID) } }) }
	e.running.Go(func() { r.lookups.Run(e.ctx, r.lookUp) })
	return r
}

func (r *remote) lookUp(lookups []lookup) error {
	if err := r.env.CatchUp(r.engine.ctx, session.RecoveryOrder...); err != nil {
		return err
	}
	answers := make([]func(), len(lookups))
	for i, look := range lookups {
		answers[i] = look()
	}
	if err := r.engine.ctx.Err(); err != nil {
		return err
	}
	r.shard.loop.Post(func() {
		for _, answer := range answers {
			answer()
		}
	})
	return nil
}

// Acquire implements session.Cluster.
func (r *remote) Acquire(clientID string, bid session.Bid, done func([]storage.Change, bool, error)) {
	claim := cluster.Claim{Name: clientID, Polite: bid.Polite, Age: bid.Age, Identity: bid.Identity, Reserves: bid.Reserves, Evicted: r.evict}
	claim.Answer = func(granted bool) {
		if !granted {
			r.shard.loop.Post(func() { done(nil, false, nil) })
			return
		}
		r.loading.Add(1)
		r.lookups.Push(func() func() {
			stored, err := r.engine.readStored(r.engine.ctx, clientID)
			return func() {
				r.loading.Add(-1)
				done(stored, true, err)
			}
		})
	}
	r.claims.Acquire(claim)
}

// ReadSession implements session.Cluster.
func (r *remote) ReadSession(clientID string, done func([]byte)) {
	e := r.engine
	r.lookups.Push(func() func() {
		var value []byte
		// Damage is reported to whoever then loads the session.
		_ = e.retryRead(e.ctx, theTable, func() (err error) {
			value, err = r.env.Table.Get(e.ctx, storage.Sessions, clientID)
			return err
		})
		return func() { done(value) }
	})
}

// Relent implements session.Cluster.
func (r *remote) Relent(clientID string) { r.claims.Relent(clientID) }

// Release implements session.Cluster.
func (r *remote) Release(clientID string) { r.claims.Release(clientID) }

// FindGroups implements session.Cluster.
func (r *remote) FindGroups(names []string, done func(map[string]*dispatch.Route)) {
	r.lookups.Push(func() func() {
		groups := map[string]*dispatch.Route{}
		for _, name := range names {
			groups[name] = r.mirror.Routes.Group(name)
		}
		return func() { done(groups) }
	})
}

// Recount implements session.Cluster.
func (r *remote) Recount(done func()) { r.recounts.Push(func() { r.shard.loop.Post(done) }) }

// Applications implements session.Cluster.
func (r *remote) Applications() int { return r.steward.Applications() }

func (r *remote) letter(node uint64) *cluster.Letter {
	if r.letters[node] == nil {
		r.letters[node] = &cluster.Letter{}
	}
	return r.letters[node]
}

// tell sends a note to the group's lead. If there is none, or it changes, the
// member joins anew once the next has announced itself.
func (r *remote) tell(note group.Note) {
	if lead := r.mirror.Where(note.Group); lead.Node != 0 {
		letter := r.letter(lead.Node)
		letter.Notes = append(letter.Notes, cluster.Note{Name: note.Group.Name, Term: lead.Epoch, Note: note})
	}
}

func (r *remote) lend(loan group.Loan) {
	letter := r.letter(loan.Seat.Node)
	letter.Loans = append(letter.Loans, loan)
}

func (r *remote) busy() bool { return r != nil && len(r.letters) > 0 }

func (r *remote) postLetters() {
	if !r.busy() {
		return
	}
	for _, node := range slices.Sorted(maps.Keys(r.letters)) {
		r.post.Send(node, r.letters[node])
	}
	clear(r.letters)
}

func (r *remote) open(letter cluster.Letter) {
	s := r.shard
	for _, note := range letter.Notes {
		if term, _ := s.Term(note.Name); term == note.Term {
			s.groups.Note(note.Note)
		}
	}
	for _, loan := range letter.Loans {
		s.hub.Borrow(loan)
	}
}
