package cluster

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
)

const (
	inboxPrefix = "inbox-"
	// fragmentSize is the most of a letter that goes into one record.
	fragmentSize = 512 << 10
	// maxUnsent is how much may wait for one node before dispatch does.
	maxUnsent = 32 << 20
)

func inboxName(node uint64) string { return inboxPrefix + strconv.FormatUint(node, 16) }

// Post carries Letters between nodes, through a log that each has as its inbox.
// From one node to another they arrive once and in order, for as long as both live.
type Post struct {
	env     *Env
	members *Members
	life    context.Context
	// receive is called by one goroutine for other nodes' letters, and by another
	// for this node's own.
	receive func(ctx context.Context, letter *Letter) error
	own     *flow.Queue[*Letter]
	// ownSent and ownRead count the letters that have entered and left own.
	ownSent atomic.Uint64
	ownRead flow.Watermark
	inbox   inbox

	mu    sync.Mutex
	peers map[uint64]*peer
}

type peer struct {
	// fragments, serial and queued belong to the Post's lock.
	fragments [][]byte
	wake      flow.Signal
	// ctx ends when the node has gone.
	ctx    context.Context
	cancel context.CancelFunc
	serial uint64
	queued uint64
	sent   flow.Watermark
}

// NewPost returns a Post that works until life ends.
func NewPost(life context.Context, env *Env, members *Members, receive func(context.Context, *Letter) error) *Post {
	return &Post{env: env, members: members, life: life, receive: receive, own: flow.NewQueue[*Letter](), peers: map[uint64]*peer{}}
}

// Send never blocks. A letter to a node that has gone is dropped.
func (p *Post) Send(node uint64, letter *Letter) {
	if node == p.env.Self {
		p.ownSent.Add(1)
		p.own.Push(letter)
		return
	}
	data := letter.encode()
	p.mu.Lock()
	defer p.mu.Unlock()
	to := p.peer(node)
	if to.ctx.Err() != nil {
		return
	}
	for part := range slices.Chunk(data, fragmentSize) {
		data = data[len(part):]
		to.serial++
		fragment := append(make([]byte, 0, 24+len(part)), recordVersion)
		fragment = append(pack.Flag(pack.Number(pack.Number(fragment, p.env.Self), to.serial), len(data) > 0), part...)
		to.queued += uint64(len(fragment))
		to.fragments = append(to.fragments, fragment)
	}
	to.wake.Nudge()
}

func (p *Post) peer(node uint64) *peer {
	to := p.peers[node]
	if to == nil {
		to = &peer{wake: flow.NewSignal()}
		to.ctx, to.cancel = context.WithCancel(p.life)
		p.peers[node] = to
		p.env.Go(func() { p.deliver(node, to) })
	}
	return to
}

// deliver appends to one node's inbox until that node has gone.
func (p *Post) deliver(node uint64, to *peer) {
	defer func() {
		to.cancel()
		p.mu.Lock()
		defer p.mu.Unlock()
		to.fragments = nil
	}()
	var log storage.Partition
	attempt := func(fragments [][]byte) error {
		if gone, err := p.members.Gone(to.ctx, node); gone || err != nil {
			to.cancel()
			return context.Canceled
		}
		if log == nil {
			partitions, err := p.env.Log.Open(to.ctx, inboxName(node), 1)
			if err != nil {
				return err
			}
			log = partitions[0]
		}
		_, err := log.Append(to.ctx, fragments)
		return err
	}
	for fragments := p.collect(to); fragments != nil; fragments = p.collect(to) {
		if p.env.Retry(to.ctx, func() error { return attempt(fragments) }) != nil {
			return
		}
		sent := to.sent.Load()
		for _, fragment := range fragments {
			sent += uint64(len(fragment))
		}
		to.sent.Raise(sent)
	}
}

// collect waits for fragments to send to a node, and returns nil once it has gone.
func (p *Post) collect(to *peer) (fragments [][]byte) {
	for fragments == nil {
		select {
		case <-to.wake:
		case <-to.ctx.Done():
			return nil
		}
		flow.Gather(p.env.Yield, func() int {
			p.mu.Lock()
			defer p.mu.Unlock()
			fragments, to.fragments = append(fragments, to.fragments...), nil
			return len(fragments)
		})
	}
	return fragments
}

// unsent is the bytes that wait to be sent to a node.
func (p *Post) unsent(node uint64) uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if to := p.peers[node]; to != nil {
		return to.queued - to.sent.Load()
	}
	return 0
}

// Flush returns once every letter sent so far is in its inbox, or its node gone.
func (p *Post) Flush(ctx context.Context) error { return p.await(ctx, 0) }

// AwaitRoom returns once little enough is waiting to be sent.
func (p *Post) AwaitRoom(ctx context.Context) error { return p.await(ctx, maxUnsent) }

func (p *Post) await(ctx context.Context, slack uint64) error {
	behind := map[*peer]uint64{}
	p.mu.Lock()
	for _, to := range p.peers {
		if to.ctx.Err() == nil && to.queued > to.sent.Load()+slack {
			behind[to] = to.queued
		}
	}
	p.mu.Unlock()
	for to, queued := range behind {
		either, cancel := context.WithCancel(ctx)
		stop := context.AfterFunc(to.ctx, cancel)
		_ = to.sent.AwaitWithin(either, queued, slack) // the node's going is as good
		stop()
		cancel()
	}
	// Once this node has stopped, its letters are not known to have arrived.
	if err := p.life.Err(); err != nil {
		return err
	}
	return ctx.Err()
}

// NodesChanged stops the sending to nodes that have gone.
func (p *Post) NodesChanged(ctx context.Context) {
	p.mu.Lock()
	peers := maps.Clone(p.peers)
	p.mu.Unlock()
	for _, node := range slices.Sorted(maps.Keys(peers)) {
		to := peers[node]
		if to.ctx.Err() != nil {
			continue
		}
		if gone, _ := p.members.Gone(ctx, node); gone {
			to.cancel()
		}
	}
}

// RemoveInboxes deletes those of the nodes that have gone.
func (p *Post) RemoveInboxes(ctx context.Context) error {
	names, err := p.env.Shared.Logs(ctx)
	for _, name := range names {
		digits, isInbox := strings.CutPrefix(name, inboxPrefix)
		node, unreadable := strconv.ParseUint(digits, 16, 64)
		if !isInbox || unreadable != nil || err != nil {
			continue
		}
		var gone bool
		if gone, err = p.members.Gone(ctx, node); gone {
			err = p.env.Log.Remove(ctx, name)
		}
	}
	return err
}
