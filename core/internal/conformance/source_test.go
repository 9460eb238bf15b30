package conformance

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/transport"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/wire"
	"github.com/weirmq/weir/sdk"
)

// inlet is a source, and also a sink if it is given topics.
type inlet struct {
	target
	onOneNode bool
	run       func(ctx context.Context, host sdk.Host) error

	runs sync.Mutex
	host sdk.Host
	// epochs has that of each Run so far. most is how many have run at once.
	epochs        []uint64
	running, most int
}

func (s *inlet) Init(_ context.Context, host sdk.Host, r *sdk.InitRequest) (*sdk.InitResponse, error) {
	s.runs.Lock()
	defer s.runs.Unlock()
	s.host = host
	response := &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_RUN}, RunOnOneNode: s.onOneNode}
	if len(r.DeliverFilters) > 0 {
		response.Hooks = append(response.Hooks, sdk.Hook_DELIVER)
	}
	return response, nil
}

func (s *inlet) Run(ctx context.Context, r *sdk.RunRequest) (*sdk.RunResponse, error) {
	s.runs.Lock()
	host := s.host
	s.epochs, s.running, s.most = append(s.epochs, r.LeaseEpoch), s.running+1, max(s.most, s.running+1)
	s.runs.Unlock()
	defer func() {
		s.runs.Lock()
		defer s.runs.Unlock()
		s.running--
	}()
	if s.run != nil {
		return nil, s.run(ctx, host)
	}
	<-ctx.Done()
	return nil, nil
}

func (s *inlet) config(topics ...string) extension.Config {
	return extension.Config{New: func() sdk.Extension { return s }, Topics: topics, Publish: []string{"data/#"}, Timeout: wire.Timeout}
}

func (b *broker) awaitRuns(s *inlet, started, running int) {
	b.t.Helper()
	b.await("the source has run "+strconv.Itoa(started)+" times, and "+strconv.Itoa(running)+" go on", func() bool {
		s.runs.Lock()
		defer s.runs.Unlock()
		return len(s.epochs) >= started && s.running == running
	})
}

func TestSourceFeedsEverySinkButItsOwn(t *testing.T) {
	b, other, source := start(t), &target{}, &inlet{onOneNode: true}
	publish := func(ctx context.Context, host sdk.Host, n int) error {
		_, err := host.Publish(ctx, &sdk.PublishRequest{Messages: []*sdk.Message{{Topic: "data/in", Qos: uint32(n % 3), Payload: []byte(strconv.Itoa(n))}}})
		return err
	}
	source.run = func(ctx context.Context, host sdk.Host) (err error) {
		for n := 0; n < 20 && err == nil; n++ {
			err = publish(ctx, host, n)
		}
		<-ctx.Done()
		return errors.Join(err, publish(context.WithoutCancel(ctx), host, 20)) // what it had in hand at the stop
	}
	b.integrate(integrations{"bridge": source.config("data/#"), "other": other.on("data/#")})
	b.expectTaken(other, "", counting(0, 20))
	if origin := other.distinct()[0].Message.Origin; origin != "bridge" {
		t.Fatalf("the origin is %q", origin)
	}
	b.publishFromEach("data/out", 0, 1)
	b.expectFromEach(&source.target, []int{0})
	if own := source.numbersFrom(""); len(own) > 0 {
		t.Fatalf("the bridge was given its own messages %v", own)
	}

	if clustered { // the rig's nodes share the services of one, which may stop first
		return
	}
	b.restart()
	b.integrate(integrations{"other": other.on("data/#")})
	b.expectTaken(other, "", counting(0, 21))
}

func TestSourceRunsOnEachNodeUnlessPaused(t *testing.T) {
	b, source, failing := start(t), &inlet{}, &inlet{}
	failing.run = func(context.Context, sdk.Host) error { return errTargetDown }
	config, nodes := integrations{"in": source.config(), "failing": failing.config()}, len(b.engine)
	b.integrate(config)
	b.awaitRuns(source, nodes, nodes)
	b.awaitIntegration("failing", "is restarted", func(i control.Integration) bool {
		return i.Restarts > int64(2*nodes) && i.State == control.Retrying && i.LastError == errTargetDown.Error()
	})

	b.pause("in", true)
	b.awaitRuns(source, nodes, 0)
	b.pause("in", false)
	b.awaitRuns(source, 2*nodes, nodes)
	b.integrate(config) // another version
	b.awaitRuns(source, 3*nodes, nodes)
	b.integrate(nil)
	b.awaitRuns(source, 3*nodes, 0)
	if want := make([]uint64, 3*nodes); !slices.Equal(source.epochs, want) || source.most != nodes {
		t.Fatalf("it ran with the epochs %v, up to %d at once; want %v and %d", source.epochs, source.most, want, nodes)
	}
}

func TestSourceOnOneNodeFailsOverWithAGrowingEpoch(t *testing.T) {
	b, source := start(t), &inlet{onOneNode: true}
	config := integrations{"in": source.config()}
	b.integrate(config)
	b.awaitRuns(source, 1, 1)
	b.crash()
	b.integrate(config)
	b.awaitRuns(source, 2, 1)
	if clustered {
		holder := b.nodeRunning("in")
		b.killNode(holder)
		b.awaitRuns(source, 3, 1)
		b.addNode(holder)
		b.awaitLeads()
		b.stopNode(1 - holder)
		b.awaitRuns(source, 4, 1)
	}
	b.stop()
	if epochs := source.epochs; epochs[0] == 0 || !slices.IsSorted(epochs) || len(slices.Compact(slices.Clone(epochs))) != len(epochs) || source.most != 1 {
		t.Fatalf("it ran with the epochs %v, up to %d at once", epochs, source.most)
	}
}

func TestSinkGetsClientEventsInOrderWithMessages(t *testing.T) {
	b, all, few := start(t), &target{}, &target{}
	everything, departures := all.on("data"), few.on()
	everything.Events = []sdk.EventKind{
		sdk.EventKind_CONNECTED, sdk.EventKind_DISCONNECTED, sdk.EventKind_SUBSCRIBED, sdk.EventKind_UNSUBSCRIBED, sdk.EventKind_REFUSED,
	}
	departures.Events = []sdk.EventKind{sdk.EventKind_DISCONNECTED}
	b.integrate(integrations{"all": everything, "few": departures})

	c := b.connect(v5, "meter", user("ann"))
	c.Subscribe("#", 0)
	c.Publish(message("data", "0", 0))
	c.expect(message("data", "0", 0)) // and no event
	c.Unsubscribe("#")
	c.drop()
	b.await("the sinks have the events", func() bool { return len(all.distinct()) == 5 && len(few.distinct()) == 1 })
	event := func(kind sdk.EventKind, filter string, cause control.Cause) *sdk.Event {
		client := &sdk.Client{
			Id: "meter", Username: "ann", Ip: "127.0.0.1", Port: uint32(c.address().Port()), Listener: overTCP,
			ProtocolVersion: 5, Grant: &sdk.Grant{Identity: "ann"},
		}
		return &sdk.Event{Kind: kind, Client: client, TimeUnixMs: b.now().UnixMilli(), Filter: filter, Cause: string(cause)}
	}
	lost := event(sdk.EventKind_DISCONNECTED, "", control.ConnectionLost)
	got := append(all.distinct(), few.distinct()...)
	for i, want := range []*sdk.Event{
		event(sdk.EventKind_CONNECTED, "", ""), event(sdk.EventKind_SUBSCRIBED, "#", ""), nil, event(sdk.EventKind_UNSUBSCRIBED, "#", ""), lost, lost,
	} {
		if want != nil {
			want.Id = got[i].GetEvent().GetId()
		}
		if !reflect.DeepEqual(got[i].Event, want) {
			t.Fatalf("delivery %d is %v, want %v", i, got[i], want)
		}
	}

	// The clock stands still, so a node has only its burst.
	const flood, burst = 1200, 1000
	node := b.anyNode()
	for range flood {
		node.Admit()
		node.Abandon(transport.Peer{Listener: overTCP}, errTargetDown)
	}
	b.expectDropped(control.TooManyRefusals, flood-burst)
	b.await("the sink has the other refusals", func() bool { return len(all.distinct()) == 5+burst })
	if e := all.distinct()[5].Event; e.Kind != sdk.EventKind_REFUSED || e.Cause != string(control.ConnectionLost) {
		t.Fatalf("got %v, want a refusal", e)
	}
}
