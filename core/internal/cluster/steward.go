package cluster

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/storage"
)

const (
	// The Steward keeps in memory only what is due within the horizon, and reads
	// the local view again halfway there.
	horizon = 10 * time.Minute
	// lookEvery is how late something that is due may be noticed.
	lookEvery = 250 * time.Millisecond
	// visitsAtOnce bounds the work after a node with many clients has died.
	visitsAtOnce = 4096
)

// Steward sees to the clients that no node has: it visits one when its session
// or its will's delay ends, and when its node has died. Each client falls to the
// node that is assigned its partition.
type Steward struct {
	Env        *Env
	Members    *Members
	Limits     *limits.Limits
	Partitions int
	Now        func() time.Time
	// Visit has a client loaded, and says whether that could be done.
	Visit func(clientID string, done func(ok bool))

	looking flow.Lock

	mu  sync.Mutex
	due map[recordID]appointment
	// until is the horizon, in Unix milliseconds.
	until        int64
	nodesChanged bool
	applications map[string]struct{}
	// visiting are the clients whose visit is under way; begun and ended count visits.
	visiting map[string]struct{}
	begun    uint64
	ended    flow.Watermark
}

type recordID struct {
	space storage.Space
	key   string
}

type appointment struct {
	clientID string
	at       int64
}

// Start follows sessions and wills, and makes visits, until life ends.
func (s *Steward) Start(life context.Context) error {
	s.looking, s.due, s.applications = flow.NewLock(), map[recordID]appointment{}, map[string]struct{}{}
	s.visiting = map[string]struct{}{}
	s.until = s.Now().Add(horizon).UnixMilli()
	for _, space := range []storage.Space{storage.Sessions, storage.Wills} {
		err := s.Env.watch(life, space, func(change storage.Change) error {
			s.note(space, change.Key, change.Value)
			return nil
		})
		if err != nil {
			return err
		}
	}
	s.NodesChanged()
	s.Env.Go(func() {
		for flow.Sleep(life, lookEvery) == nil {
			if err := s.Look(life); err != nil && life.Err() == nil {
				s.Env.Logger.Warn("offline clients were not seen to; trying again", "error", err)
			}
		}
	})
	return nil
}

func (s *Steward) note(space storage.Space, key string, value []byte) {
	summary := session.Summarize(space, []byte(key), value, s.Limits)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.schedule(recordID{space, key}, summary)
	if space == storage.Sessions && summary.Mailbox.Kind == storage.Stream {
		s.applications[key] = struct{}{}
	} else if space == storage.Sessions {
		delete(s.applications, key)
	}
}

func (s *Steward) schedule(id recordID, summary session.Summary) {
	if summary.Due != 0 && summary.Due < s.until {
		s.due[id] = appointment{summary.ClientID, summary.Due}
	} else {
		delete(s.due, id)
	}
}

// Applications counts the cluster's APPLICATION sessions.
func (s *Steward) Applications() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.applications)
}

// NodesChanged has the next Look search for the claims of dead nodes.
func (s *Steward) NodesChanged() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nodesChanged = true
}

// Look starts the visits that are due, and waits for none. One that fails, because
// another node has the client, is made again at the next Look if it is still due.
func (s *Steward) Look(ctx context.Context) error {
	if err := s.looking.Take(ctx); err != nil {
		return err
	}
	defer s.looking.Give()
	now := s.Now()
	if err := s.refresh(ctx, now); err != nil {
		return err
	}
	clients := map[string]map[recordID]appointment{}
	s.mu.Lock()
	for id, a := range s.due {
		if a.at <= now.UnixMilli() && s.Members.Assigned(dispatch.Place(a.clientID, s.Partitions)) {
			if clients[a.clientID] == nil {
				clients[a.clientID] = map[recordID]appointment{}
			}
			clients[a.clientID][id] = a
		}
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(clients)), func(clientID string) bool {
		_, already := s.visiting[clientID]
		return already
	})
	names = names[:min(len(names), visitsAtOnce-len(s.visiting))]
	for _, clientID := range names {
		s.visiting[clientID] = struct{}{}
	}
	s.begun += uint64(len(names))
	s.mu.Unlock()

	for _, clientID := range names {
		appointments := clients[clientID]
		s.Visit(clientID, func(ok bool) {
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.visiting, clientID)
			s.ended.Raise(s.ended.Load() + 1)
			for id, a := range appointments {
				if ok && s.due[id] == a {
					delete(s.due, id)
				}
			}
		})
	}
	return nil
}

// AwaitVisits returns once as many visits have ended as had begun.
func (s *Steward) AwaitVisits(ctx context.Context) error {
	s.mu.Lock()
	begun := s.begun
	s.mu.Unlock()
	return s.ended.Await(ctx, begun)
}

// refresh finds what watching cannot: appointments that have come within the
// horizon, and claims that have lost their node.
func (s *Steward) refresh(ctx context.Context, now time.Time) (err error) {
	s.mu.Lock()
	far, dead := now.Add(horizon/2).UnixMilli() >= s.until, s.nodesChanged
	if s.nodesChanged = false; far {
		s.until, s.due = now.Add(horizon).UnixMilli(), map[recordID]appointment{}
	}
	for id := range s.due { // while any is left, look again: others may have seen to it
		if dead = dead || id.space == storage.Claims; id.space == storage.Claims {
			delete(s.due, id)
		}
	}
	s.mu.Unlock()
	for _, space := range []storage.Space{storage.Sessions, storage.Wills} {
		if far && err == nil {
			err = s.Env.Each(ctx, space, "", func(key, value []byte) {
				// Watching has the last word on a record that is being changed.
				if summary := session.Summarize(space, key, value, s.Limits); summary.Due != 0 {
					s.mu.Lock()
					defer s.mu.Unlock()
					if id := (recordID{space, string(key)}); s.due[id].at == 0 {
						s.schedule(id, summary)
					}
				}
			})
		}
	}
	if (far || dead) && err == nil {
		err = s.findAbandoned(ctx)
	}
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.until = now.Add(horizon / 2).UnixMilli() // so that the next Look starts over
	}
	return err
}

func (s *Steward) findAbandoned(ctx context.Context) error {
	if err := s.Env.CatchUp(ctx, storage.Claims); err != nil {
		return err
	}
	suspects := map[uint64][]string{}
	err := s.Env.Each(ctx, storage.Claims, "", func(key, _ []byte) {
		name, node, unreadable := parseClaimKey(string(key))
		if unreadable == nil && !strings.Contains(name, "\x00") && !s.Members.Alive(node) {
			suspects[node] = append(suspects[node], name)
		}
	})
	for _, node := range slices.Sorted(maps.Keys(suspects)) {
		gone := false
		if err == nil {
			gone, err = s.Members.Gone(ctx, node)
		}
		s.mu.Lock()
		for _, name := range suspects[node] {
			if gone {
				s.due[recordID{storage.Claims, name}] = appointment{clientID: name}
			}
		}
		s.mu.Unlock()
	}
	return err
}
