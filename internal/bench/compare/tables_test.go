package main

import (
	"context"
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const void = -1

// offline returns a session with Weir and both peers, that has measured nothing.
func offline(t *testing.T, args ...string) *session {
	t.Helper()
	o, err := parseOptions(args, io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	contenders := []contender{{broker: weirName}, {broker: mosquittoName, variant: "on"}, {broker: mosquittoName, variant: "off"}, {broker: flashMQName}}
	return &session{options: o, contenders: contenders, progress: io.Discard, runs: map[series][]outcome{}}
}

func scored(m metric, value float64) outcome {
	if value == void {
		return outcome{Void: "3 missing"}
	}
	return outcome{Figures: map[string]float64{m.name: value}}
}

func (s *session) enter(row, who string, m metric, rounds ...float64) {
	for _, value := range rounds {
		s.record(series{row, who}, scored(m, value))
	}
}

func wantLines(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("there is no\n%s\nin\n%s", part, got)
		}
	}
}

func fillOneNode(s *session) {
	for row, figures := range map[string][4][]float64{ // in the order of everyone
		"fanin-q0":  {{900, 750, 100}, {100}, {600}, {2000}},
		"fanin-q1":  {{1199}, {100}, {600}, {2000}},
		"fanout-q0": {{400}, {100}, {void, 900}},
		"p2p-q1":    {{100, void}, {10}, {10}},
		"ping-q0":   {{25}, {30}, {20}},
		"ping-q1":   {{170}, {20}, {25}, {15}},
	} {
		for i, rounds := range figures {
			s.enter(row, everyone[i], oneNodeGoals[row][0].metric, rounds...)
		}
	}
	s.record(series{storedPing, diskName}, outcome{Figures: map[string]float64{
		appendSync.name: 100, overwriteSync.name: 60, appendRate.name: 64e3, overwriteRate.name: 96e3,
	}})
	s.record(series{"idle", weirName}, outcome{Figures: map[string]float64{memory.name: 2500, connects.name: 9}})
	s.record(series{"fanout-q1", weirName}, outcome{Figures: map[string]float64{throughput.name: 5, cpuPerDelivery: 500, loadCPU: 0.95}})
}

func TestOneNodeIsJudgedByTheBestPeer(t *testing.T) {
	s := offline(t)
	fillOneNode(s)
	wantLines(t, s.tabulateOneNode(),
		"| Workload | Weir | Mosquitto | FlashMQ | Limit | Weir ÷ the best | Target | Verdict |\n|---|--:|--:|--:|--:|--:|---|---|\n",
		"| `fanin-q0`, deliveries/s | 750 | 100 | 600 | 2,000 | 1.25× | ≥ 1.25× | holds |",
		"| 1,199 | 100 | 600 | 1,500 (disk) | 2.00× | ≥ 2× | **missed**: 0.99 of it |",
		"| 400 | 100 | void | – | 4.00× | ≥ 1.25× | holds |",
		"| 5† (500 ns) | – | – | 750,000 (disk) | – | ≥ 2× | not measured |",
		"| void | 10 | 10 | 1,500 (disk) | – | ≥ 1× | **missed**: void |",
		"| 25 µs | 30 µs | 20 µs | – | 1.25× | ≤ 1.2× | **missed**: 1.05× the bound |",
		"| 170 µs | 20 µs | 25 µs | 75 µs (with a sync) | 8.50× | ≤ the best + 1.5 syncs: 170 µs | holds |",
		"| `idle`, bytes/connection | 2,500 | – | – | – | – | ≤ 2,500 | holds |",
		"† The load used over 90%")

	varied := offline(t, "-size", "1024")
	if fillOneNode(varied); strings.Contains(varied.tabulateOneNode(), "holds") {
		t.Error("a varied comparison must judge no target")
	}
}

func TestChartIsToScale(t *testing.T) {
	s := offline(t)
	fillOneNode(s)
	var chart struct {
		Bars []struct {
			Width float64 `xml:"width,attr"`
		} `xml:"rect"`
		Texts []string `xml:"text"`
	}
	if err := xml.Unmarshal([]byte(s.chart()), &chart); err != nil {
		t.Fatal(err)
	}
	if chart.Bars[0].Width != longestBar || chart.Bars[2].Width != longestBar*0.8 || !slices.Contains(chart.Texts, "void") {
		t.Errorf("got %+v", chart)
	}
}

func TestClusterTable(t *testing.T) {
	s := offline(t)
	s.enter("cluster fanin-q1", weirName, throughput, 600)
	s.enter("fanin-q1", mosquittoName, throughput, 1000)
	s.enter("cluster p2p-q1", weirName, efficiency, 20_000)
	s.enter("cluster ping-q1", weirName, roundTrip, 600)
	s.enter("ping-q1", kafkaName, roundTrip, 300)
	wantLines(t, s.tabulateCluster(),
		"| 600 | Mosquitto, in memory: 1,000 | 0.60× | ≥ 1× | **missed**: 0.60 of it |",
		"| 20,000 | TBMQ, published: 4,500 | 4.44× | ≥ 13,500 | holds |",
		"| 600 µs | one trip through Kafka: 300 µs | 2.00× | ≤ 4× | holds |",
		"only indicative")
}

func TestRoundsAreInterleavedAndShared(t *testing.T) {
	s, order := offline(t), ""
	try := func(_ context.Context, c contender) outcome {
		order += c.broker[:1] + c.variant + " "
		return scored(throughput, map[string]float64{"": void, "on": 1, "off": 2}[c.variant])
	}
	measure := func(ctx context.Context, s *session, _ *section) error {
		return s.interleave(ctx, 3, s.field("row", throughput, try, weirName, mosquittoName))
	}
	for range 2 {
		section, err := s.measureTable(t.Context(), table{measure: measure})
		if err != nil || !section.anyVoid(weirName) || section.anyVoid(mosquittoName) {
			t.Fatalf("got %+v, %v", section, err)
		}
		wantLines(t, section.Markdown, "- `row`, Weir, round 3: 3 missing")
	}
	if want := "W Mon Moff Moff W W Moff "; order != want || s.figure("row", mosquittoName, throughput).value != 2 {
		t.Errorf("ran %q, want %q", order, want)
	}
}

func TestSavedTableRewritesOnlyItsPlace(t *testing.T) {
	const before = "\ufeff# Figures\n<!-- bench:conditions --><!-- /bench:conditions -->\nkept\n<!-- bench:mixed -->\nold\n<!-- /bench:mixed -->\nend\n"
	for _, newline := range []string{"\n", "\r\n"} {
		dir := t.TempDir()
		page := filepath.Join(dir, "figures.md")
		out := output{offline(t, "-results", dir).options, io.Discard}
		for _, err := range []error{
			os.WriteFile(page, []byte(strings.ReplaceAll(before, "\n", newline)), 0o600),
			out.save(section{Name: "conditions"}), out.save(section{Name: "mixed", Markdown: "a\n$1", Chart: "<svg/>"}),
			run(t.Context(), []string{"-saved", "-setup", "mixed", "-results", dir, "-write", page}, io.Discard, io.Discard),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
		got, _ := os.ReadFile(page)
		chart, _ := os.ReadFile(filepath.Join(dir, "figures.svg"))
		wantLines(t, string(got)+string(chart), "\ufeff# Figures",
			strings.ReplaceAll("\nkept\n<!-- bench:mixed -->\n\na\n$1\n\n<!-- /bench:mixed -->\nend\n<svg/>", "\n", newline))
		if err := run(t.Context(), []string{"-setup", "growth", "-write", page}, io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), "<!-- bench:growth -->") {
			t.Errorf("a page without the markers gave %v", err)
		}
	}
}

func TestThePageHasAPlaceForEveryTable(t *testing.T) {
	if err := (output{options: offline(t, "-write", "../../../docs/performance.md").options}).checkPage(); err != nil {
		t.Error(err)
	}
}

func TestParseBenchmark(t *testing.T) {
	got := parseBenchmark("cpu: 2 x 3 y\nBenchmarkA/q0-2 \t 1\t 12.5 ns/op\t 3e+06 deliveries/s\nPASS\n")
	if len(got) != 2 || got["ns/op"] != 12.5 || got[throughput.name] != 3e6 {
		t.Errorf("got %v", got)
	}
}

func TestBadArguments(t *testing.T) {
	for args, want := range map[string]string{
		"-rounds 0":                      "-rounds",
		"-scale NaN":                     "-scale",
		"-workloads ,":                   "names none",
		"-workloads fanin":               "unknown workload",
		"-setup three":                   "-setup",
		"-setup cluster -workloads idle": "p2p-q1",
		"-setup growth -brokers flashmq": "without weir",
		"-qos 3":                         "qos must be",
		"-transport quic":                "-transport",
		"-brokers other":                 `not "other"`,
		"-weir ./missing":                "find weir",
		"-write page.md -size 100":       "whole tables",
		"-write ./missing":               "-write",
		"-saved":                         "needs -results",
		"-saved -results ./missing":      "read the saved table",
		"idle":                           "unexpected argument",
	} {
		if err := run(t.Context(), strings.Fields(args), io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v, want %q", args, err, want)
		}
	}
}
