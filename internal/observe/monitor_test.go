package observe

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/bubble"
)

// table is the settings that nodes share.
type table struct {
	sync.Mutex
	stored map[string][]byte
	writes int
	away   atomic.Bool
}

func (s *table) ReadSettings(_ context.Context, from string, visit func(key, value []byte) bool) error {
	s.Lock()
	defer s.Unlock()
	for _, key := range slices.Sorted(maps.Keys(s.stored)) {
		if key >= from && !visit([]byte(key), s.stored[key]) {
			break
		}
	}
	return nil
}

func (s *table) WriteSetting(_ context.Context, key string, value []byte) error {
	s.Lock()
	defer s.Unlock()
	if s.away.Load() {
		return errors.New("storage is away")
	}
	s.writes++
	if s.stored[key] = value; len(value) == 0 {
		delete(s.stored, key)
	}
	return nil
}

// steady is a node with 10 connections, which takes 100 messages a second. Its
// lock is its table's.
type steady struct {
	engine
	*table
	name      string
	started   time.Time
	wanted    atomic.Bool
	published []control.SysValue
	current   func() []control.SysValue
	taps      map[control.Tap]bool
}

func (n *steady) Stats() control.Stats {
	stats := control.Stats{Connections: 10, Sessions: 10, BacklogBytes: 7, MessagesIn: time.Since(n.started).Milliseconds() / 10}
	stats.StoreLatency.Buckets[2] = stats.MessagesIn
	return stats
}

func (n *steady) NodeName() string                           { return n.name }
func (n *steady) Spokesman() bool                            { return n.name == "a" }
func (n *steady) ServeSys(current func() []control.SysValue) { n.current = current }

func (*steady) Census(ctx context.Context) (control.Census, error) {
	pause(ctx, time.Minute) // so that the next is far off
	return control.Census{Retained: 3, Sessions: 5}, nil
}

func (n *steady) SysWanted() bool { return n.wanted.Load() }

func (n *steady) PublishSys(values []control.SysValue) {
	n.Lock()
	defer n.Unlock()
	n.published = append(n.published, values...)
}

func (n *steady) sent() string {
	n.Lock()
	defer n.Unlock()
	return fmt.Sprint(n.published)
}

func (n *steady) Trace(_, _ string, tap control.Tap) (func(), error) {
	n.taps[tap] = true
	return func() { delete(n.taps, tap) }, nil
}

func newTable() *table { return &table{stored: map[string][]byte{"other/setting": {1}}} }

func startSteady(t *testing.T, settings *table, name string) (*steady, *Monitor) {
	n := &steady{table: settings, name: name, started: time.Now(), taps: map[control.Tap]bool{}}
	m := StartMonitor(n, "1.2", slog.New(slog.DiscardHandler))
	t.Cleanup(m.Stop)
	return n, m
}

// pass moves synctest's fake clock on.
func pass(length time.Duration) {
	time.Sleep(length)
	synctest.Wait()
}

func chartOf(t *testing.T, span, step time.Duration, running ...*Monitor) []Point {
	t.Helper()
	from := time.Now().Add(-span)
	chart := NewChart(from, time.Now(), step)
	var errs []error
	for _, m := range running {
		errs = append(errs, chart.Add(m.History.node, m.History.Recent(from).Encode(), true))
	}
	errs = append(errs, running[0].History.Stored(t.Context(), from, func(node string, encoded []byte) error { return chart.Add(node, encoded, false) }))
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
	return chart.Points()
}

// expectNodes requires each point to have the figures of so many steady nodes.
func expectNodes(t *testing.T, points []Point, nodes ...float64) {
	t.Helper()
	if len(points) != len(nodes) {
		t.Fatalf("got %d points, want %d", len(points), len(nodes))
	}
	for i, p := range points {
		if math.Abs(p.Figures[Connections]-10*nodes[i])+math.Abs(p.Figures[MessagesIn]-100*nodes[i]) > 0.01 || p.Store.Quantile(0.5) != 3*time.Millisecond {
			t.Errorf("point %d: got %v and %v, want those of %v nodes", i, p.Figures, p.Store.Quantile(0.5), nodes[i])
		}
	}
}

func TestHistoryAddsUpNodesAcrossRestartsAndOutages(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		settings := newTable()
		_, a := startSteady(t, settings, "a")
		_, b := startSteady(t, settings, "b")
		pass(90 * time.Minute)
		b.Stop()
		settings.away.Store(true)
		pass(time.Hour)
		settings.away.Store(false)
		pass(30*time.Minute - 25*time.Second)
		a.Stop()
		_, a = startSteady(t, settings, "a")
		pass(25 * time.Second)
		expectNodes(t, chartOf(t, 5*time.Hour, time.Hour, a), 2, 1.5, 1)
		expectNodes(t, chartOf(t, time.Hour, FinestStep, a), slices.Repeat([]float64{1}, 360)...)
	})
}

func TestHistoryKeepsAWeekWithOneWriteAMinute(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		settings := newTable()
		_, gone := startSteady(t, settings, "gone")
		second := hourKey(time.Now().Add(time.Hour).UnixMilli()) + "gone"
		pass(3 * time.Hour)
		gone.Stop()
		pass(LongestSpan - 2*time.Hour)
		before := settings.writes
		_, a := startSteady(t, settings, "a")
		pass(time.Hour)
		expectNodes(t, chartOf(t, LongestSpan, time.Hour, a), 1, 1)
		if keys := slices.Sorted(maps.Keys(settings.stored)); settings.writes-before > 60 || len(keys) != 4 || keys[0] != second || keys[3] != "other/setting" {
			t.Errorf("%d writes in an hour have left %q", settings.writes-before, keys)
		}
	})
}

func TestOnlyTheSpokesmanCountsWhatIsShared(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		_, a := startSteady(t, newTable(), "a")
		_, b := startSteady(t, newTable(), "b")
		pass(2 * time.Minute)
		for m, want := range map[*Monitor][3]int64{a: {15, 7, 3}, b: {10, 0, 0}} {
			if s := m.Share(); [3]int64{s.Sessions, s.BacklogBytes, s.Retained} != want {
				t.Errorf("%s: got %+v, want %v", m.History.node, s, want)
			}
		}
	})
}

func TestSysSendsWhatHasChangedOnlyToSubscribers(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		n, _ := startSteady(t, newTable(), "b")
		pass(5 * time.Minute)
		if sent := n.sent(); sent != "[]" {
			t.Errorf("with no subscriber, it sent %s", sent)
		}
		n.wanted.Store(true)
		manual, first := read(t, "../../docs/monitoring.md"), map[string]string{}
		for _, v := range n.current() {
			topic := strings.TrimPrefix(v.Topic, sysPrefix)
			if first[topic] = v.Text; !strings.HasPrefix(topic, "load/") && !strings.Contains(manual, "`"+topic+"`") {
				t.Errorf("docs/monitoring.md does not list %s", topic)
			}
		}
		for topic, want := range map[string]string{
			"version": "weir version 1.2", "uptime": "300 seconds", "clients/disconnected": "5", "retained messages/count": "3",
			"publish/messages/received": "30000", "load/publish/received/5min": fmt.Sprintf("%.2f", 6000*(1-1/math.E)),
		} {
			if first[topic] != want {
				t.Errorf("%s is %q, want %q", topic, first[topic], want)
			}
		}
		pass(FinestStep)
		if sent := n.sent(); !strings.Contains(sent, "uptime 310 seconds") || strings.Contains(sent, "version") {
			t.Errorf("it sent %s", sent)
		}
	})
}

func TestDropsAreBoundedForEachCauseAndExpire(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		drops := newDrops()
		lose := func(clientID string, cause control.Cause, topic string) {
			drops.observe(control.Event{Kind: control.Dropped, Time: time.Now(), ClientID: clientID, Cause: cause, Topic: topic, Count: 2})
		}
		long := strings.Repeat("é", 30_000)
		lose(long, control.BacklogFull, "a")
		for i := range 2 * clientsOfCause {
			lose(fmt.Sprint(i), control.Offline, "")
		}
		pass(time.Hour)
		lose(long, control.BacklogFull, "")
		if n := len(drops.List()); n != clientsOfCause+1 {
			t.Errorf("it has %d", n)
		}
		pass(dropLifetime - time.Minute)
		if left := drops.List(); len(left) != 1 || left[0].Count != 4 || left[0].Topic != "a" || len(left[0].ClientID) > 2*textLimit {
			t.Errorf("after a day it has %.200v", left)
		}
	})
}

func TestTracesAreBoundedAndEndByThemselves(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		n := &steady{taps: map[control.Tap]bool{}}
		traces := newTraces(n)
		for i := range mostTraces + 1 {
			if _, _, err := traces.Read(TraceSpec{ID: fmt.Sprint(i), Payload: 2}); errors.Is(err, ErrTooManyTraces) != (i == mostTraces) {
				t.Fatalf("trace %d: %v", i, err)
			}
		}
		for _, round := range []struct {
			shown int
			pause time.Duration
		}{{traceRate, time.Second / 4}, {traceRate / 4, traceLease - time.Second}, {traceRate, time.Second}} {
			traces.mu.Lock() // under which a lease ends
			for tap := range n.taps {
				for range 3 * traceRate {
					if tap.Admit() {
						tap.Take(control.TraceEntry{Message: &control.TracedMessage{Payload: []byte("hello")}})
					}
				}
			}
			traces.mu.Unlock()
			pass(round.pause)
			entries, skipped, _ := traces.Read(TraceSpec{ID: "0"})
			if len(entries) != round.shown || int(skipped) != 3*traceRate-round.shown || entries[0].Size != 5 || string(entries[0].Message.Payload) != "he" {
				t.Errorf("%d are shown and %d skipped, want %d shown", len(entries), skipped, round.shown)
			}
		}
		if len(n.taps) != 1 {
			t.Errorf("%d traces run, and only one is read", len(n.taps))
		}
	})
}

func TestLatencyFallsIntoTheBucketOfItsBound(t *testing.T) {
	for micros, bucket := range map[int64]int{-5: 0, 1000: 0, 1001: 1, 2000: 1, 4001: 3, 32_768_000: 15, 1 << 50: 16} {
		var l control.Latency
		if l.Observe(micros); l.Buckets[bucket] != 1 {
			t.Errorf("%d µs: got %v, want bucket %d", micros, l.Buckets, bucket)
		}
	}
}
