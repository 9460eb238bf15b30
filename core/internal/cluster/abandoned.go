package cluster

import (
	"context"
	"maps"
	"slices"

	"github.com/weirmq/weir/core/internal/fifo"
	"github.com/weirmq/weir/core/internal/storage"
)

// findAbandoned reads every claim in the cluster, so it is done once for a change
// of the members, and not for each round of visits.
func (s *Steward) findAbandoned(ctx context.Context) error {
	if err := s.Env.CatchUp(ctx, storage.Claims); err != nil {
		return err
	}
	suspects := map[uint64][]string{}
	err := s.Env.Each(ctx, storage.Claims, "", func(key, _ []byte) {
		name, node, unreadable := parseClaimKey(string(key))
		if unreadable == nil && !s.Members.Alive(node) && s.assigned(name) {
			suspects[node] = append(suspects[node], string(key))
		}
	})
	if err != nil {
		return err
	}
	var (
		found fifo.Queue[string]
		// A claim to a partition needs no seeing to. If it was never granted, no successor removes it.
		leads []storage.Change
	)
	for _, node := range slices.Sorted(maps.Keys(suspects)) {
		gone, err := s.Members.Gone(ctx, node)
		if err != nil {
			return err
		}
		for i := 0; gone && i < len(suspects[node]); i++ {
			key := suspects[node][i]
			if name, _, _ := parseClaimKey(key); isLeadName(name) {
				leads = append(leads, storage.Change{Space: storage.Claims, Key: key})
			} else {
				found.Push(key)
			}
		}
	}
	if err := s.Env.write(ctx, leads...); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.abandoned = found
	return nil
}

// findClaimed fills the room that errands leave with abandoned claims. It drops those
// that have gone, since their clients have connected elsewhere.
func (s *Steward) findClaimed(ctx context.Context, errands map[string]errand) error {
	s.mu.Lock()
	s.abandoned.Trim()
	left := s.abandoned.Len()
	s.mu.Unlock()
	for ; left > 0; left-- {
		s.mu.Lock()
		if len(errands)+len(s.visiting) >= visitsAtOnce {
			s.mu.Unlock()
			break
		}
		key := s.abandoned.Pop()
		clientID, _, _ := parseClaimKey(key)
		_, busy := s.visiting[clientID]
		s.mu.Unlock()

		value, err := s.Env.Table.Get(ctx, storage.Claims, key)
		switch e := errands[clientID]; {
		case err == nil && value == nil:
		case err == nil && !busy && e.claim == "":
			errands[clientID] = errand{e.appointments, key}
		default:
			s.mu.Lock()
			s.abandoned.Push(key)
			s.mu.Unlock()
			if err != nil {
				return err
			}
		}
	}
	return nil
}
