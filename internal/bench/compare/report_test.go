package main

import (
	"io"
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/bench"
)

func TestReport(t *testing.T) {
	contenders := []contender{{broker: weirName}, {broker: mosquittoName, variant: "on"}, {broker: mosquittoName, variant: "off"}, {broker: flashMQName}}
	const void = -1
	results := outcomes{}
	for workload, figures := range map[string][4][]float64{ // by contender, then round
		"fanin-q0":  {{900, 300, 100}, {100}, {150}, {600}},
		"fanout-q0": {{400}, {100}, {void, 900}, {void}},
		"p2p-q1":    {{100, void}, {10}, {10}, {10}},
		"ping-q0":   {{50}, {30}, {20}, {25}},
		"idle":      {{7000}, {2000}, {2000}, {5000}},
	} {
		for i, rounds := range figures {
			for _, n := range rounds {
				run := outcome{void: "3 missing"}
				if n != void {
					run = outcome{result: &bench.Result{
						DeliveriesPerSecond: n, ConnectsPerSecond: n, Latency: &bench.Latency{P50: n}, LoadCPU: n / 600,
						Broker: &bench.BrokerUsage{ResidentPerConnection: n, CPUPerDelivery: 500},
					}}
					if workload == "idle" {
						run.result.LoadCPU, run.result.Broker.CPUPerDelivery = 0, 0
					}
				}
				results.add(workload, contenders[i], run)
			}
		}
	}
	render := func(args ...string) string {
		o, err := parseOptions(append(args, "-workloads", "fanin-q0,fanout-q0,p2p-q1,ping-q0,idle"), io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		return report(o, contenders, results, "the machine")
	}

	got := render()
	for _, want := range []string{
		"| Workload | Figure | Weir | Mosquitto | FlashMQ | Weir ÷ Mosquitto | Weir ÷ best peer | Target |",
		"| `fanin-q0` | deliveries/s | 300 (500 ns) | 150 (500 ns) | 600† (500 ns) | 2.00× | 0.50× | ≥ 2× Mosquitto: holds |",
		"| `fanout-q0` | deliveries/s | 400 (500 ns) | 100 (500 ns) | void | 4.00× | 4.00× | ≥ 5× Mosquitto: **missed** |",
		"| `p2p-q1` | deliveries/s | void | 10 (500 ns) | 10 (500 ns) | – | – | ≥ 0.6× Mosquitto: **missed** |",
		"| `ping-q0` | median latency | 50 µs (500 ns) | 20 µs (500 ns) | 25 µs (500 ns) | 2.50× | 2.50× | ≤ 2× Mosquitto: **missed** |",
		"| `idle` | bytes/connection | 7,000 | 2,000 | 5,000 | 3.50× | 3.50× | ≤ 8,000: holds |",
		"| `idle` | connects/s | 7,000 | 2,000 | 5,000 | 3.50× | 1.40× | – |",
		"- `fanout-q0`, Mosquitto off, round 1: 3 missing",
		"- `p2p-q1`, Weir, round 2: 3 missing",
		"the machine",
	} {
		if !strings.Contains(got, want+"\n") {
			t.Errorf("the report lacks\n%s\nin\n%s", want, got)
		}
	}
	if varied := render("-size", "1024"); strings.Contains(varied, "holds") || !strings.Contains(varied, "`-size=1024`") {
		t.Errorf("a varied comparison must say so, and judge no target:\n%s", varied)
	}
	if !results.anyVoid(weirName) {
		t.Error("Weir's void run was overlooked")
	}
}

func TestClusterReport(t *testing.T) {
	weir, mosquitto, kafka := contender{broker: weirName}, contender{broker: mosquittoName}, contender{broker: kafkaName}
	results := outcomes{}
	add := func(workload string, c contender, figure, cpuPerDelivery float64) {
		results.add(workload, c, outcome{result: &bench.Result{
			DeliveriesPerSecond: figure, Latency: &bench.Latency{P50: figure}, Broker: &bench.BrokerUsage{CPUPerDelivery: cpuPerDelivery},
		}})
	}
	add("fanin-q1", weir, 600, 0)
	add("fanin-q1", mosquitto, 1000, 0)
	add("p2p-q1", weir, 1, 50_000)
	add("ping-q1", weir, 600, 0)
	add("ping-q1", kafka, 300, 0)
	results.add("fanout-q0", weir, outcome{void: "3 missing"})
	o, err := parseOptions([]string{"-setup", "cluster"}, io.Discard)
	if err != nil {
		t.Fatal(err)
	}

	got := clusterReport(o, []contender{weir, mosquitto}, results, "the machine")
	for _, want := range []string{
		"| deliveries/s | 600 | Mosquitto, in memory: 1,000 | 0.60× | ≥ 1,000 | 0.60×: **missed** |",
		"| deliveries/CPU-second | 20,000 (50 µs) | TBMQ, published: 4,500 | 4.44× | ≥ 13,500 | 1.48×: holds |",
		"| deliveries/CPU-second | void | TBMQ, published: 187,500 | – | ≥ 1,000,000 | –: **missed** |",
		"| median latency | 600 µs | one trip through Kafka: 300 µs | 2.00× | ≤ 1.2 ms | 2.00×: holds |",
		"- `fanout-q0`, Weir, round 1: 3 missing",
		"only indicative",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the report lacks\n%s\nin\n%s", want, got)
		}
	}
}

func TestBadArguments(t *testing.T) {
	for args, want := range map[string]string{
		"-rounds 0":                      "-rounds",
		"-workloads ,":                   "names none",
		"-workloads fanin":               "unknown workload",
		"-setup three":                   "-setup",
		"-setup cluster -workloads idle": "p2p-q1",
		"-qos 3":                         "qos must be",
		"-transport quic":                "-transport",
		"-brokers other":                 `not "other"`,
		"-weir ./missing":                "find weir",
		"idle":                           "unexpected argument",
	} {
		if err := run(t.Context(), strings.Fields(args), io.Discard, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v, want %q", args, err, want)
		}
	}
}
