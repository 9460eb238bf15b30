package powercut

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/engine"
	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/internal/testrig/fleet"
	"github.com/weirmq/weir/sdk"
)

// moodySink fails now and then, and rejects some messages. A message's topic is its
// publisher, and its payload its number.
type moodySink struct {
	t  *testing.T
	mu sync.Mutex
	// ids has those of the messages that it has been offered, and finished says which
	// it has taken or rejected.
	ids      map[sent]string
	finished map[sent]bool
	newest   map[string]int
}

type sent struct {
	publisher string
	number    int
}

func (m sent) rejected() bool { return m.number%50 == 0 }

func (*moodySink) Init(context.Context, sdk.Host, *sdk.InitRequest) (*sdk.InitResponse, error) {
	return &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_DELIVER}, DeliverFilters: []string{"#"}}, nil
}

func (s *moodySink) Deliver(_ context.Context, r *sdk.DeliverRequest) (*sdk.DeliverResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	response, failed := &sdk.DeliverResponse{}, map[string]bool{}
	for _, d := range r.Deliveries {
		number, _ := strconv.Atoi(string(d.Message.Payload))
		m, outcome := sent{d.Message.Topic, number}, sdk.Receipt_DONE
		if id := s.ids[m]; id != "" && id != d.Message.Id {
			s.t.Errorf("%v came as %s and as %s", m, id, d.Message.Id)
		}
		s.ids[m] = d.Message.Id
		switch {
		case failed[m.publisher] || rand.N(300) == 0:
			failed[m.publisher], outcome = true, sdk.Receipt_RETRY
		case !s.finished[m] && number < s.newest[m.publisher]:
			s.t.Errorf("%v came first after %d", m, s.newest[m.publisher])
		case m.rejected():
			outcome = sdk.Receipt_REJECT
		}
		if outcome != sdk.Receipt_RETRY {
			s.finished[m], s.newest[m.publisher] = true, max(number, s.newest[m.publisher])
		}
		response.Receipts = append(response.Receipts, &sdk.Receipt{Outcome: outcome})
	}
	return response, nil
}

func TestPowerCutCostsASinkNothingAcknowledged(t *testing.T) {
	t.Parallel()
	fleet.Rounds(t, func(t *testing.T, seed uint64) {
		s := &site{t: t, random: rand.New(rand.NewPCG(seed, 0)), partitions: 1 + int(seed%2), extensions: extension.NewSet("", nil)}
		s.install(vfs.NewCrashableMem())
		sink := &moodySink{t: t, ids: map[sent]string{}, finished: map[sent]bool{}, newest: map[string]int{}}
		s.must("load the sink", s.extensions.Apply(t.Context(), map[string]extension.Config{"out": {New: func() sdk.Extension { return sink }}}, nil))
		t.Cleanup(func() {
			s.release()
			s.must("close the sink", s.extensions.Close())
		})

		var acknowledged []sent
		// Only the longer lives reach a checkpoint.
		for life, syncs := range []int64{30, 1200, 100, 600, 10} {
			e := s.recover()
			s.machine.syncsLeft.Store(syncs + s.random.Int64N(syncs))
			acknowledged = append(acknowledged, s.publishUntilCut(e, life<<24)...)
			s.replaceMachine()
		}
		e := s.recover()
		for deadline := time.Now().Add(time.Minute); ; <-time.After(20 * time.Millisecond) {
			missing := sink.lacks(acknowledged, s.deadLetters(e))
			if missing == "" {
				return
			} else if time.Now().After(deadline) {
				t.Fatalf("of %d messages, %s", len(acknowledged), missing)
			}
		}
	})
}

// publishUntilCut returns the messages that were acknowledged while the power was on.
func (s *site) publishUntilCut(e *engine.Engine, first int) (acknowledged []sent) {
	var (
		mu         sync.Mutex
		publishers sync.WaitGroup
	)
	for _, name := range []string{"a", "b", "d"} {
		publishers.Go(func() {
			for number := first; ; number++ {
				err := e.Publish(s.t.Context(), name, []message.Message{{Topic: []byte(name), Payload: strconv.AppendInt(nil, int64(number), 10)}})
				if err != nil || s.machine.off.Load() {
					return
				}
				mu.Lock()
				acknowledged = append(acknowledged, sent{name, number})
				mu.Unlock()
			}
		})
	}
	publishers.Wait()
	return acknowledged
}

func (s *site) deadLetters(e *engine.Engine) map[string]bool {
	letters, _, err := e.DeadLetters(s.t.Context(), "out", "", 1000)
	s.must("list the dead letters", err)
	ids := map[string]bool{}
	for _, l := range letters {
		ids[l.ID] = true
	}
	return ids
}

// lacks describes the first message that is neither taken nor a dead letter.
func (s *moodySink) lacks(acknowledged []sent, dead map[string]bool) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range acknowledged {
		if !s.finished[m] {
			return fmt.Sprintf("%v never reached the sink", m)
		} else if m.rejected() && !dead[s.ids[m]] {
			return fmt.Sprintf("%v was rejected and is no dead letter", m)
		}
	}
	return ""
}
