package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/weirmq/weir/core/internal/engine"
	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/storage/memory"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/fleet"
	"github.com/weirmq/weir/sdk"
)

const sinkName = "archive"

// archive is where every node's sink delivers to. It has outages, loses answers,
// and rejects some messages until it is mended.
type archive struct {
	*world
	down, mended bool
	// seen has what it has taken, as true, and what it has only rejected.
	seen map[fleet.ID]bool
	// newest is the highest number seen of each sender.
	newest map[string]int
	// named has each message by the ID that the broker gave it, and names the ID of
	// each that the broker cannot have been sent twice.
	named map[string]fleet.Message
	names map[fleet.ID]string
	// paused has since when nodes are known to be so, in Unix milliseconds.
	paused map[*node]int64
}

type sink struct {
	*archive
	node *node
}

// sinking holds a sink to Delivered and Ordered, while an operator pauses it and
// retries its dead letters.
func sinking(w *world) part {
	a := &archive{world: w, seen: map[fleet.ID]bool{}, newest: map[string]int{}, named: map[string]fleet.Message{}, names: map[fleet.ID]string{}}
	return part{
		configure: func(n *node, configs map[string]extension.Config) {
			configs[sinkName] = extension.Config{
				New: func() sdk.Extension { return sink{a, n} }, Timeout: hookTimeout, Topics: []string{"data/#", chatTopic},
			}
		},
		play: func() {
			w.repeat(sinkName, 2*lease, func(random *rand.Rand) {
				switch random.IntN(3) {
				case 0:
					w.note(func() { a.down = true })
					w.pause(w.stormy, random, lease)
					w.note(func() { a.down = false })
				case 1:
					a.pauseAWhile(random)
				default:
					a.retryDeadLetters()
				}
			})
		},
		judge: a.judge,
	}
}

func (sink) Init(context.Context, sdk.Host, *sdk.InitRequest) (*sdk.InitResponse, error) {
	return &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_DELIVER}}, nil
}

func (s sink) Deliver(ctx context.Context, r *sdk.DeliverRequest) (response *sdk.DeliverResponse, err error) {
	roll := memory.Roll(s.seed, r.Deliveries[0].Message.Id, now())
	fate, taking := roll>>58, len(r.Deliveries)
	if fate == 0 {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	if err := s.node.storage.Awake.Await(s.node.alive); err != nil {
		return nil, err
	}
	time.Sleep(s.cluster.Alone(time.Duration(roll % uint64(40*time.Millisecond))))
	s.note(func() {
		if s.down {
			taking = 0
		} else if fate < 4 {
			taking = int(roll % uint64(taking))
		}
		response = &sdk.DeliverResponse{}
		for i, d := range r.Deliveries {
			receipt := &sdk.Receipt{Outcome: sdk.Receipt_RETRY}
			if i < taking {
				receipt.Outcome = s.take(d.Message)
			}
			response.Receipts = append(response.Receipts, receipt)
		}
	})
	if fate == 4 || taking == 0 && fate%2 == 0 {
		return nil, errFlaky
	}
	return response, nil
}

func (s sink) take(delivered *sdk.Message) sdk.Receipt_Outcome {
	m := describe(delivered)
	if since, paused := s.paused[s.node]; paused && delivered.TimeUnixMs > since {
		s.t.Errorf("%s delivered %v, published after it had paused the sink", s.node.name, m.ID)
	}
	if other, known := s.named[delivered.Id]; known && other != m {
		s.t.Errorf("the sink got %+v and %+v under one ID", other, m)
	}
	if name, known := s.names[m.ID]; known && name != delivered.Id {
		s.t.Errorf("the sink got %v under two IDs", m.ID)
	}
	if s.named[strings.Clone(delivered.Id)] = m; m.QoS != 1 {
		s.names[m.ID] = strings.Clone(delivered.Id)
	}
	if _, known := s.seen[m.ID]; !known && m.Number < s.newest[m.Sender] {
		s.t.Errorf("Ordered: the sink got %v after number %d", m.ID, s.newest[m.Sender])
	}
	s.newest[m.Sender] = max(s.newest[m.Sender], m.Number)
	if s.seen[m.ID] = s.mended || m.Number%29 != 0; s.seen[m.ID] {
		return sdk.Receipt_DONE
	}
	return sdk.Receipt_REJECT
}

func (a *archive) pauseAWhile(random *rand.Rand) {
	set := func(paused bool) (*node, error) {
		return a.ask("pause or resume", func(e *engine.Engine) error { return e.PauseIntegration(a.ctx, sinkName, paused) })
	}
	if n, err := set(true); err == nil {
		a.note(func() { a.paused = map[*node]int64{n: time.Now().UnixMilli()} })
	}
	time.Sleep(lease / 4) // also for a write that was given up, and lands late
	a.pause(a.stormy, random, lease/2)
	a.note(func() { a.paused = nil })
	_, _ = set(false) // ask has reported a failure
}

func (a *archive) retryDeadLetters() (count int) {
	_, _ = a.ask("retry dead letters", func(e *engine.Engine) (err error) { // which reports a failure
		count, err = e.RetryDeadLetters(a.ctx, sinkName, control.Selection{All: true})
		return err
	})
	return count
}

// judge finds a rejected message that became no dead letter by its never coming again.
func (a *archive) judge() {
	var owed []fleet.ID
	for _, p := range a.fleet.History().Publishes {
		if p.Acknowledged != 0 && strings.HasPrefix(p.Topic, "data/") {
			owed = append(owed, p.ID)
		}
	}
	a.note(func() { owed = append(owed, a.overheard...) })
	awaitAll := func(what string, meanwhile func(), done func(fleet.ID) bool) {
		left := slices.Clone(owed)
		if !a.eventually(func() bool {
			meanwhile()
			a.note(func() { left = slices.DeleteFunc(left, done) })
			return len(left) == 0
		}) {
			a.t.Fatalf("Delivered: the sink %s %.200s", what, fmt.Sprint(left))
		}
	}
	awaitAll("never got", func() {}, func(id fleet.ID) bool {
		_, known := a.seen[id]
		return known
	})
	a.note(func() { a.mended = true })
	awaitAll("rejected, and never got again,", func() { a.retryDeadLetters() }, func(id fleet.ID) bool { return a.seen[id] })
	a.await("the dead letters are gone", func() bool { return a.retryDeadLetters() == 0 })
}
