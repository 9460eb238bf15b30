package simulation

import (
	"context"
	"fmt"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/internal/testrig/fleet"
	"github.com/weirmq/weir/sdk"
)

const sourceName = "source"

// upstream is a queue that forgets a message once a source has seen it stored.
type upstream struct {
	*world
	stored int
	dry    bool
	// holders has the node of each lease, and latest is the highest epoch so far.
	holders map[uint64]*node
	latest  uint64
}

type source struct {
	*upstream
	node *node
	host sdk.Host
}

// sourcing holds a source on one node to its lease. The diary holds its messages to the rest.
func sourcing(w *world) part {
	w.keepDiary()
	u := &upstream{world: w, holders: map[uint64]*node{}}
	return part{
		configure: func(n *node, configs map[string]extension.Config) {
			configs[sourceName] = extension.Config{
				New: func() sdk.Extension { return &source{upstream: u, node: n} }, Timeout: hookTimeout, Publish: []string{asideTopics},
			}
		},
		play: func() {
			<-w.stormy.Done()
			var before int
			w.note(func() { before = u.stored })
			w.expect("a node runs the source", w.noted(func() bool { return u.stored > before }))
			w.note(func() { u.dry = true })
		},
	}
}

func (s *source) Init(_ context.Context, host sdk.Host, _ *sdk.InitRequest) (*sdk.InitResponse, error) {
	s.host = host
	return &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_RUN}, RunOnOneNode: true}, nil
}

func (s *source) Run(ctx context.Context, r *sdk.RunRequest) (*sdk.RunResponse, error) {
	s.note(func() {
		if holder := s.holders[r.LeaseEpoch]; holder != nil && holder != s.node {
			s.t.Errorf("%s and %s have both run the source under epoch %d", holder.name, s.node.name, r.LeaseEpoch)
		}
		s.holders[r.LeaseEpoch], s.latest = s.node, max(s.latest, r.LeaseEpoch)
	})
	for random := s.dice(fmt.Sprint(sourceName, now())); s.pause(ctx, random, 500*time.Millisecond); {
		if err := s.forward(ctx, r.LeaseEpoch, 1+random.IntN(3)); err != nil {
			return nil, err
		}
		if random.IntN(16) == 0 {
			return nil, errFlaky
		}
	}
	return &sdk.RunResponse{}, nil
}

func (s *source) forward(ctx context.Context, epoch uint64, count int) error {
	var (
		request    sdk.PublishRequest
		superseded bool
	)
	s.note(func() {
		superseded = epoch < s.latest
		for i := 1; i <= count && !s.dry; i++ {
			p := letter("$aside/sourced", fleet.ID{Sender: sourceName, Number: s.stored + i}, 1)
			s.diary.sent(p)
			request.Messages = append(request.Messages, forSDK(p))
		}
	})
	if len(request.Messages) == 0 {
		return nil
	}
	if _, err := s.host.Publish(ctx, &request); err != nil {
		return err
	}
	if superseded {
		s.t.Errorf("the source published under epoch %d after a later one had begun", epoch)
	}
	s.note(func() {
		for _, m := range request.Messages {
			id := describe(m).ID
			s.diary.answered(id, codec.Success, false)
			s.stored = max(s.stored, id.Number)
		}
	})
	return nil
}
