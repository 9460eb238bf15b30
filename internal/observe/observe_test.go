package observe

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/bubble"
)

type engine struct {
	stats control.Stats
	emit  func(control.Event)
}

func (*engine) Ready() error           { return nil }
func (e *engine) Share() Share         { return Share{Stats: e.stats} }
func (e *engine) Stats() control.Stats { return e.stats }
func (e *engine) Observe(observe func(control.Event)) func() {
	e.emit = observe
	return func() {}
}

type line struct {
	Level, Msg, Client, Cause string
	More, Messages            int
}

// logged returns what is logged for the events that script emits. While script
// holds stuck, the log cannot be written.
func logged(t *testing.T, level string, script func(emit func(control.Event), stuck *sync.Mutex)) []line {
	t.Helper()
	var output lockedWriter
	log, err := NewLogger(&output, level, "json")
	if err != nil {
		t.Fatal(err)
	}
	var e engine
	stop := LogEvents(&e, log)
	script(e.emit, &output.Mutex)
	stop()

	var lines []line
	for decoder := json.NewDecoder(&output.text); decoder.More(); {
		lines = append(lines, line{})
		if err := decoder.Decode(&lines[len(lines)-1]); err != nil {
			t.Fatal(err)
		}
	}
	return lines
}

type lockedWriter struct {
	sync.Mutex
	text bytes.Buffer
}

func (w *lockedWriter) Write(data []byte) (int, error) {
	w.Lock()
	defer w.Unlock()
	return w.text.Write(data)
}

var drop = control.Event{Kind: control.Dropped, Cause: control.BacklogFull, ClientID: "slow", Count: 3}

func TestLevels(t *testing.T) {
	for c, want := range map[class]slog.Level{
		{control.Connected, ""}:                          slog.LevelInfo,
		{control.Disconnected, control.ClientDisconnect}: slog.LevelInfo,
		{control.Disconnected, control.MalformedPacket}:  slog.LevelWarn,
		{control.Refused, control.NotAuthorized}:         slog.LevelWarn,
		{control.Dropped, control.BacklogBudget}:         slog.LevelWarn,
		{control.Dropped, control.Offline}:               slog.LevelDebug,
		{control.Subscribed, ""}:                         slog.LevelDebug,
	} {
		lines := logged(t, "info", func(emit func(control.Event), _ *sync.Mutex) { emit(control.Event{Kind: c.kind, Cause: c.cause}) })
		if shown := want >= slog.LevelInfo; shown != (len(lines) == 1) || shown && lines[0].Level != want.String() {
			t.Errorf("%v: got %+v, want level %v", c, lines, want)
		}
	}
}

func TestStormIsCountedAndHidesNothingElse(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		lines := logged(t, "info", func(emit func(control.Event), _ *sync.Mutex) {
			for range burst + 1000 {
				emit(drop)
			}
			emit(control.Event{Kind: control.Refused, Cause: control.NotAuthorized, ClientID: "other"})
			time.Sleep(window + time.Second) // on synctest's fake clock
			emit(drop)
		})
		single := line{"WARN", "messages dropped", "slow", "backlog_full", 0, 3}
		want := [4]line{
			single,
			{"WARN", "client refused", "other", "not_authorized", 0, 0},
			{"WARN", "messages dropped", "", "backlog_full", 1000, 3000},
			single,
		}
		if len(lines) != burst+3 || [4]line(lines[burst-1:]) != want {
			t.Errorf("got %+v", lines)
		}
	})
}

func TestStuckLogBlocksNobodyAndLosesNoCount(t *testing.T) {
	const events = 3 * queueLength
	lines := logged(t, "debug", func(emit func(control.Event), stuck *sync.Mutex) {
		stuck.Lock()
		defer stuck.Unlock()
		for range events {
			emit(drop)
		}
	})
	messages := 0
	for _, l := range lines {
		messages += l.Messages
	}
	if len(lines) < queueLength || messages != events*drop.Count {
		t.Errorf("%d lines count %d messages, want %d", len(lines), messages, events*drop.Count)
	}
}

func TestClientTextStaysOnOneShortLine(t *testing.T) {
	var output strings.Builder
	log, _ := NewLogger(&output, "info", "text")
	var e engine
	stop := LogEvents(&e, log)
	e.emit(control.Event{Kind: control.Connected, ClientID: "a\nlevel=ERROR \x1b[2J" + strings.Repeat("é", 30_000)})
	stop()
	if text := output.String(); strings.Count(text, "\n") != 1 || strings.Contains(text, "\x1b") || len(text) > 2*textLimit {
		t.Errorf("got %q", text)
	}
}

func TestMetricsAreDocumentedAndCarryTheCounts(t *testing.T) {
	manual := read(t, "../../docs/monitoring.md")
	registry := NewRegistry("test")
	registry.MustRegister(Collector{&engine{stats: control.Stats{
		Connections: 2, Sessions: 3, Subscriptions: 4, BacklogBytes: 5, BacklogBudget: 6, MessagesIn: 7, MessagesOut: 8,
		Closed:  map[control.Cause]int64{control.TakenOver: 9},
		Dropped: map[control.Cause]int64{control.Expired: 10},
	}}})
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]float64{}
	for _, family := range families {
		name := family.GetName()
		if !strings.HasPrefix(name, "weir_process_") && !strings.HasPrefix(name, "weir_go_") && !strings.Contains(manual, "`"+name+"`") {
			t.Errorf("docs/monitoring.md does not list %s", name)
		}
		for _, metric := range family.Metric {
			series := name
			for _, label := range metric.Label {
				series += " " + label.GetName() + "=" + label.GetValue()
			}
			got[series] = metric.GetGauge().GetValue() + metric.GetCounter().GetValue()
		}
	}
	for i, name := range []string{
		"ready", "connections", "sessions", "subscriptions", "backlog_bytes", "backlog_budget_bytes", "messages_received_total",
		"messages_sent_total", "connections_closed_total cause=taken_over", "messages_dropped_total cause=expired",
	} {
		if got["weir_"+name] != float64(i+1) {
			t.Errorf("weir_%s = %v, want %d", name, got["weir_"+name], i+1)
		}
	}
}

func TestEveryCauseIsDocumented(t *testing.T) {
	manual := read(t, "../../docs/operations.md")
	causes := regexp.MustCompile(`Cause = "(\w+)"`).FindAllStringSubmatch(read(t, "../control/event.go"), -1)
	if len(causes) == 0 {
		t.Fatal("no causes were found")
	}
	for _, cause := range causes {
		if !strings.Contains(manual, "`"+cause[1]+"`") {
			t.Errorf("docs/operations.md does not explain %s", cause[1])
		}
	}
}

func read(t *testing.T, file string) string {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}
