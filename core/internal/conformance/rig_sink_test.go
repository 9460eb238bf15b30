package conformance

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/weirmq/weir/core/internal/engine"
	"github.com/weirmq/weir/core/internal/extension"
	stored "github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/wire"
	"github.com/weirmq/weir/sdk"
)

// target is a sink, and the system behind it. It outlives the broker.
type target struct {
	mu sync.Mutex
	// answer, if set, gives a receipt other than DONE by not returning nil.
	answer func(*sdk.Delivery) *sdk.Receipt
	down   bool
	taken  []*sdk.Delivery
	// offered counts the attempts at each ID.
	offered map[string]int
}

var errTargetDown = errors.New("the target is down")

func (*target) Init(context.Context, sdk.Host, *sdk.InitRequest) (*sdk.InitResponse, error) {
	return &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_DELIVER}}, nil
}

func (s *target) Deliver(_ context.Context, r *sdk.DeliverRequest) (*sdk.DeliverResponse, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.offered == nil {
		s.offered = map[string]int{}
	}
	response := &sdk.DeliverResponse{}
	for _, d := range r.Deliveries {
		s.offered[idOf(d)]++
		receipt := &sdk.Receipt{Outcome: sdk.Receipt_DONE}
		if s.answer != nil && s.answer(d) != nil {
			receipt = s.answer(d)
		} else if !s.down {
			s.taken = append(s.taken, d)
		}
		response.Receipts = append(response.Receipts, receipt)
	}
	if s.down {
		return nil, errTargetDown
	}
	return response, nil
}

func idOf(d *sdk.Delivery) string { return d.GetMessage().GetId() + d.GetEvent().GetId() }

func (s *target) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
}

func (s *target) setDown(down bool) { s.change(func() { s.down = down }) }

// distinct returns what it has taken, without the repeats that IDs reveal.
func (s *target) distinct() (all []*sdk.Delivery) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := map[string]bool{}
	for _, d := range s.taken {
		if id := idOf(d); !seen[id] {
			seen[id], all = true, append(all, d)
		}
	}
	return all
}

func (s *target) on(topics ...string) extension.Config {
	return extension.Config{New: func() sdk.Extension { return s }, Topics: topics, Timeout: 2 * wire.Timeout}
}

// numbersFrom returns the places in their series of a publisher's messages.
func (s *target) numbersFrom(clientID string) (numbers []int) {
	for _, d := range s.distinct() {
		if d.Message != nil && d.Message.ClientId == clientID {
			n, _ := strconv.Atoi(strings.TrimSpace(string(d.Message.Payload)))
			numbers = append(numbers, n)
		}
	}
	return numbers
}

func counting(first, end int) (numbers []int) {
	for n := first; n < end; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

// expectTaken waits for the last of a publisher's messages, and requires exactly these.
func (b *broker) expectTaken(s *target, clientID string, want []int) {
	b.t.Helper()
	eventually(func() bool { return slices.Contains(s.numbersFrom(clientID), want[len(want)-1]) })
	if got := s.numbersFrom(clientID); !slices.Equal(got, want) {
		b.t.Fatalf("the sink has %v from %s, want %v", got, clientID, want)
	}
}

type integrations = map[string]extension.Config

// integrate is a reload. After a boot it is what the program does last, so a boot
// without it is one in which the extensions are slow to load.
func (b *broker) integrate(configs integrations) {
	b.t.Helper()
	if clustered && !b.integrated {
		b.awaitCheckpoints()
	}
	b.integrated = true
	ctx, cancel := context.WithTimeout(context.Background(), wire.Timeout)
	defer cancel()
	b.must("load the integrations", b.gate.Extensions().Apply(ctx, configs, hostOf{b.anyNode()}))
	b.must("declare the sinks", b.engine.each(func(e *engine.Engine) error { return e.SyncIntegrations(ctx) }))
}

func (b *broker) anyNode() *engine.Engine {
	return b.engine[slices.IndexFunc(b.engine, func(e *engine.Engine) bool { return e != nil })]
}

// hostOf gives extensions the services of one node.
type hostOf struct{ *engine.Engine }

func (h hostOf) Publish(ctx context.Context, origin string, messages []*sdk.Message) (err error) {
	converted := make([]stored.Message, len(messages))
	for i, m := range messages {
		if converted[i], err = stored.FromSDK(m, 128, 1<<20); err != nil {
			return err
		}
	}
	return h.Engine.Publish(ctx, origin, converted)
}

// integration adds up the nodes' shares. Its state is Running only if all agree.
func (b *broker) integration(name string) (sum control.Integration) {
	for e := range b.engine.running {
		for _, i := range e.Integrations() {
			if i.Name != name {
				continue
			}
			i.Lag, i.LagAge = i.Lag+sum.Lag, max(i.LagAge, sum.LagAge)
			i.Delivered, i.Retried = i.Delivered+sum.Delivered, i.Retried+sum.Retried
			i.Rejected, i.Dropped, i.Restarts = i.Rejected+sum.Rejected, i.Dropped+sum.Dropped, i.Restarts+sum.Restarts
			if i.LastError == "" {
				i.LastError = sum.LastError
			}
			if i.State == control.Running && sum.State != "" {
				i.State = sum.State
			}
			sum = i
		}
	}
	return sum
}

func (b *broker) awaitIntegration(name, what string, holds func(control.Integration) bool) {
	b.t.Helper()
	if !eventually(func() bool { return holds(b.integration(name)) }) {
		b.t.Fatalf("waited in vain until %s %s: %+v", name, what, b.integration(name))
	}
}

// pause returns once every node knows.
func (b *broker) pause(name string, paused bool) {
	b.t.Helper()
	b.must("pause or resume", b.anyNode().PauseIntegration(b.t.Context(), name, paused))
	for e := range b.engine.running {
		b.await("each node has heard", func() bool {
			return slices.ContainsFunc(e.Integrations(), func(i control.Integration) bool {
				return i.Name == name && (i.State == control.Paused) == paused
			})
		})
	}
}

// spread are client IDs that between them use every partition of every layout.
var spread = []string{"a", "b", "c", "d", "e", "f"}

// publishFromEach has each of spread publish a series.
func (b *broker) publishFromEach(topic string, first, end int) {
	b.t.Helper()
	for _, id := range spread {
		c := b.connect(v5, id)
		c.publishAll(series(topic, 1, first, end))
		c.disconnect()
	}
}

func (b *broker) expectFromEach(s *target, want []int) {
	b.t.Helper()
	for _, id := range spread {
		b.expectTaken(s, id, want)
	}
}
