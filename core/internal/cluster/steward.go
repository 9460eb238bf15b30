package cluster

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/fifo"
	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/storage"
)

const (
	// The Steward keeps in memory only what is due within the horizon, and reads
	// the local view again halfway there.
	horizon = 10 * time.Minute
	// lookEvery is how late something that is due may be noticed. It is off the beat
	// of Claims, as a simulation cannot repeat the order of two timers that are due at once.
	lookEvery = 249 * time.Millisecond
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
	// room says that visits have ended, and more may be waiting.
	room flow.Signal

	mu  sync.Mutex
	due map[recordID]appointment
	// until is the horizon, in Unix milliseconds.
	until        int64
	nodesChanged bool
	applications map[string]struct{}
	// abandoned are the keys of dead nodes' claims on this node's clients.
	abandoned fifo.Queue[string]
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
	s.visiting, s.room = map[string]struct{}{}, flow.NewSignal()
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
		ticker := time.NewTicker(lookEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
			case <-s.room:
			case <-life.Done():
				return
			}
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
	errands := s.findDue(now)
	err := s.findClaimed(ctx, errands)
	s.mu.Lock()
	for clientID := range errands {
		s.visiting[clientID] = struct{}{}
	}
	s.begun += uint64(len(errands))
	s.mu.Unlock()
	for _, clientID := range slices.Sorted(maps.Keys(errands)) {
		s.Visit(clientID, func(ok bool) { s.visited(clientID, errands[clientID], ok) })
	}
	return err
}

// errand is what one visit is for.
type errand struct {
	appointments map[recordID]appointment
	// claim is the key of a dead node's, if it is for that.
	claim string
}

func (s *Steward) assigned(clientID string) bool {
	return s.Members.Assigned(dispatch.Place(clientID, s.Partitions))
}

// findDue returns no more errands than there is room for.
func (s *Steward) findDue(now time.Time) map[string]errand {
	s.mu.Lock()
	defer s.mu.Unlock()
	errands := map[string]errand{}
	for id, a := range s.due {
		if len(errands)+len(s.visiting) >= visitsAtOnce {
			break
		}
		if a.at > now.UnixMilli() || !s.assigned(a.clientID) {
			continue
		}
		if _, already := s.visiting[a.clientID]; !already {
			if errands[a.clientID].appointments == nil {
				errands[a.clientID] = errand{appointments: map[recordID]appointment{}}
			}
			errands[a.clientID].appointments[id] = a
		}
	}
	return errands
}

func (s *Steward) visited(clientID string, e errand, ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.visiting, clientID)
	s.ended.Raise(s.ended.Load() + 1)
	if !ok {
		if e.claim != "" {
			s.abandoned.Push(e.claim)
		}
		return
	}
	for id, a := range e.appointments {
		if s.due[id] == a {
			delete(s.due, id)
		}
	}
	if len(s.visiting) == visitsAtOnce/2 {
		s.room.Nudge()
	}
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
