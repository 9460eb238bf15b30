package bench

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/bench/netloop"
)

func TestAccounting(t *testing.T) {
	t.Parallel()
	alter := func(change func(*codec.Publish)) func([]codec.Publish) []codec.Publish {
		return func(received []codec.Publish) []codec.Publish {
			last := received[len(received)-1]
			if len(received) != 5 {
				return []codec.Publish{last}
			}
			altered := last
			altered.Payload = slices.Clone(last.Payload)
			change(&altered)
			return []codec.Publish{altered, last}
		}
	}
	corrupt := Counts{Published: 20, Delivered: 20, Corrupt: 1}
	withhold := func(*codec.Ack) bool { return false }
	tests := map[string]struct {
		broker           *fakeBroker
		qos, subscribers int
		want             Counts
		void             string
	}{
		"correct at QoS 0": {broker: &fakeBroker{}, want: Counts{Published: 20, Delivered: 20}},
		"correct at QoS 2": {broker: &fakeBroker{}, qos: 2, want: Counts{Published: 20, Delivered: 20}},
		"losses do not end sending": {
			broker: &fakeBroker{route: instead(map[int][]int{3: {}, 4: {}, 11: {}})},
			want:   Counts{Published: 20, Delivered: 17, Missing: 3}, void: "3 missing",
		},
		"the last is lost for each subscriber": {
			broker: &fakeBroker{route: instead(map[int][]int{19: {}})}, subscribers: 3,
			want: Counts{Published: 20, Delivered: 57, Missing: 3}, void: "3 missing",
		},
		"swaps": {
			broker: &fakeBroker{route: instead(map[int][]int{3: {}, 4: {4, 3}, 18: {}, 19: {19, 18}})},
			want:   Counts{Published: 20, Delivered: 20, Reordered: 2}, void: "2 reordered",
		},
		"a duplicate at QoS 0": {
			broker: &fakeBroker{route: instead(map[int][]int{7: {7, 2}})},
			want:   Counts{Published: 20, Delivered: 20, Duplicates: 1}, void: "1 duplicated",
		},
		"a duplicate is allowed at QoS 1": {
			broker: &fakeBroker{route: instead(map[int][]int{7: {7, 7}})}, qos: 1,
			want: Counts{Published: 20, Delivered: 20, Duplicates: 1},
		},
		"a duplicate at QoS 2": {
			broker: &fakeBroker{route: alter(func(p *codec.Publish) { p.PacketID = 999 })}, qos: 2,
			want: Counts{Published: 20, Delivered: 20, Duplicates: 1}, void: "1 duplicated",
		},
		"a retransmission at QoS 2 is none (MQTT-4.3.3-10)": {
			broker: &fakeBroker{route: instead(map[int][]int{7: {7, 7}})}, qos: 2,
			want: Counts{Published: 20, Delivered: 20},
		},
		"a changed payload": {broker: &fakeBroker{route: alter(func(p *codec.Publish) { p.Payload[40]++ })}, want: corrupt, void: "1 corrupt"},
		"a cut payload":     {broker: &fakeBroker{route: alter(func(p *codec.Publish) { p.Payload = p.Payload[:3] })}, want: corrupt, void: "1 corrupt"},
		"another publisher": {broker: &fakeBroker{route: alter(func(p *codec.Publish) { p.Payload[0]++ })}, want: corrupt, void: "1 corrupt"},
		"never sent":        {broker: &fakeBroker{route: alter(func(p *codec.Publish) { p.Payload[4]++ })}, want: corrupt, void: "1 corrupt"},
		"a lowered QoS":     {broker: &fakeBroker{route: alter(func(p *codec.Publish) { p.QoS = 0 })}, qos: 1, want: corrupt, void: "1 corrupt"},
		"the window holds undelivered messages": {
			broker: &fakeBroker{route: deliverNothing}, qos: 1,
			want: Counts{Published: 8, Unsent: 12, Missing: 8}, void: "8 missing",
		},
		"the window holds unacknowledged messages": {
			broker: &fakeBroker{ack: withhold}, qos: 1,
			want: Counts{Published: 8, Unsent: 12, Delivered: 8, Unacknowledged: 8}, void: "8 unacknowledged",
		},
		"Receive Maximum (MQTT-3.3.4-7)": {
			broker: &fakeBroker{ack: withhold, connack: codec.Connack{Properties: codec.Properties(nil).AddNumber(codec.PropReceiveMaximum, 3)}}, qos: 2,
			want: Counts{Published: 3, Unsent: 17, Delivered: 3, Unacknowledged: 3}, void: "3 unacknowledged",
		},
	}
	// All at once, since those that lose messages wait for the drain to give up.
	var runs sync.WaitGroup
	for name, test := range tests {
		runs.Go(func() {
			t.Run(name, func(t *testing.T) {
				c := onePair(test.broker.start(t))
				c.Shape, c.Subscribers, c.QoS, c.Version = FanOut, cmp.Or(test.subscribers, 1), test.qos, "5"
				if test.want.Missing+test.want.Unacknowledged > 0 {
					c.Drain = lossPatience
				}
				result := mustRun(t, c)
				if void := strings.Join(result.Void, "; "); result.Counts != test.want || void != test.void {
					t.Errorf("got %+v, void %q\nwant %+v, void %q", result.Counts, void, test.want, test.void)
				}
			})
		})
	}
	runs.Wait()
}

func TestWindowWaitsForTheSlowestSubscriber(t *testing.T) {
	w := newWindow(3)
	for !w.full() {
		w.send(2)
	}
	if w.next != 3 || w.pass(0, 2) || !w.full() {
		t.Fatalf("one of two subscribers made room: %+v", w)
	}
	if !w.pass(0, 0) || w.send(2) != 3 || !w.full() {
		t.Fatalf("one delivery must make room for one message: %+v", w)
	}
}

func TestFlowAgreesWithASet(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var f flow
		seen, next := map[uint64]bool{}, uint64(0)
		for i := range uint64(100) {
			sequence := random.Uint64N(i + 10)
			want := newest
			if seen[sequence] {
				want = repeated
			} else if sequence < next {
				want = late
			}
			if got := f.record(sequence); got != want {
				t.Fatalf("%d after %v: got %v, want %v", sequence, seen, got, want)
			}
			seen[sequence], next = true, max(next, sequence+1)
		}
	}
}

// offline returns a subscriber that is fed by hand, and its publisher.
func offline(t testing.TB) (*subscriber, *publisher) {
	t.Helper()
	c := onePair("")
	c.Window = 1000
	traffic := newTraffic(&fleet{config: &c, version: codec.V311})
	s, p := traffic.fleet.clients[0].role.(*subscriber), traffic.publishers[0]
	s.state, p.conn = ready, &netloop.Conn{}
	return s, p
}

func TestLatencyPercentiles(t *testing.T) {
	s, p := offline(t)
	const arrival = 5 * time.Second
	for age := time.Millisecond; age <= time.Second; age += time.Millisecond {
		p.appendMessage(arrival - age)
	}
	if used, err := s.Received(p.conn.Out, arrival); err != nil || used != len(p.conn.Out) {
		t.Fatalf("used %d of %d bytes: %v", used, len(p.conn.Out), err)
	}
	l := s.traffic.latency.summary()
	for want, got := range map[float64]float64{500e3: l.P50, 900e3: l.P90, 990e3: l.P99, 999e3: l.P999, 1000e3: l.Max} {
		if got < want || got > want*1.002 {
			t.Errorf("got %v µs, want %v", got, want)
		}
	}
}

// With a window of one, nearly every message leaves later than it is due.
func TestRateStampsTheIntendedTime(t *testing.T) {
	bothDrivers(t, func(t *testing.T, portable bool) {
		for _, interval := range []time.Duration{time.Microsecond, time.Millisecond} {
			broker := &fakeBroker{}
			c := onePair(broker.start(t))
			c.Shape, c.Publishers, c.Window, c.Rate, c.portable = FanIn, 2, 1, float64(time.Second/interval), portable
			if result := mustRun(t, c); result.Delivered != 40 {
				t.Fatalf("got %+v", result.Counts)
			}
			starts := map[time.Duration]bool{}
			for _, message := range broker.messages() {
				s, _ := newPayload(c.Size).read(message.Payload)
				starts[s.sent-time.Duration(2*int(s.sequence)+s.publisher)*interval] = true
			}
			if len(starts) != 1 {
				t.Errorf("the stamps are not %v apart: they imply the starts %v", interval, starts)
			}
		}
	})
}

func TestScheduleReleasesWhatIsDue(t *testing.T) {
	s := newSchedule(&Config{Workload: Workload{Publishers: 2}, Rate: 100, Messages: 5}, time.Second)
	for elapsed, want := range map[time.Duration]uint64{0: 1, 9 * time.Millisecond: 1, 10 * time.Millisecond: 2, 55 * time.Millisecond: 6, time.Hour: 10} {
		if s.release(time.Second + elapsed); s.released != want {
			t.Errorf("after %v: got %d, want %d", elapsed, s.released, want)
		}
	}
}

// BenchmarkMessage is the cost of sending and counting one, without system calls.
func BenchmarkMessage(b *testing.B) {
	s, p := offline(b)
	b.ReportAllocs()
	for b.Loop() {
		if p.appendMessage(0); p.window.full() {
			if _, err := s.Received(p.conn.Out, time.Millisecond); err != nil {
				b.Fatal(err)
			}
			p.conn.Out = p.conn.Out[:0]
		}
	}
}
