package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/weirmq/weir/internal/bench"
)

const (
	// busyLoad is the share of its core from which the load may be the limit.
	busyLoad = 0.9
	busyMark = "†"
	nothing  = "–"
)

// report returns the table and what is needed to read it, as Markdown.
func report(o *options, contenders []contender, results outcomes, machine string) string {
	var brokers, versions []string
	for _, c := range contenders {
		if !slices.Contains(brokers, c.broker) {
			brokers = append(brokers, c.broker)
			versions = append(versions, c.broker+" "+c.version)
		}
	}
	table := tabulate(o, brokers, results)

	legend := "In brackets: the broker's CPU time per delivery. Ratios divide Weir's figure by the other's, so for latency and memory lower is better."
	method := fmt.Sprintf("%s. %s, the broker pinned to one core and the load to another; the median of %d × %v, each on a fresh broker.",
		strings.Join(versions, ", "), o.describeTraffic(), o.rounds, o.duration)
	if slices.Contains(brokers, mosquittoName) {
		method += " Mosquitto's figure is the better of `set_tcp_nodelay` on and off."
	}
	return assemble([]string{table, legend + busyNote(table), method + o.describeVariations(), machine}, listVoids(o.configs, contenders, results))
}

func assemble(paragraphs, voids []string) string {
	if len(voids) > 0 {
		paragraphs = append(paragraphs, "Void runs:", strings.Join(voids, "\n"))
	}
	return strings.Join(paragraphs, "\n\n") + "\n"
}

func busyNote(table string) string {
	if !strings.Contains(table, busyMark) {
		return ""
	}
	return fmt.Sprintf(" %s The load used over %.0f%% of its core and may be the limit: compare CPU times.", busyMark, 100*busyLoad)
}

func (o *options) describeTraffic() string {
	return fmt.Sprintf("MQTT %s over %s on loopback, %s-byte payloads", o.configs[0].Version, strings.ToUpper(o.transport), bench.Grouped(o.configs[0].Size))
}

func (o *options) describeVariations() string {
	if len(o.variations) == 0 {
		return ""
	}
	return fmt.Sprintf(" Varied with `%s`, so the targets do not apply.", strings.Join(o.variations, " "))
}

func tabulate(o *options, brokers []string, results outcomes) string {
	header := slices.Concat([]string{"Workload", "Figure"}, brokers, []string{"Weir ÷ Mosquitto", "Weir ÷ best peer", "Target"})
	lines := []string{tableLine(header), "|---|---" + strings.Repeat("|--:", len(brokers)+2) + "|---|"}
	for _, config := range o.configs {
		for _, m := range metricsOf(config.Workload) {
			cells := []string{"`" + config.Name + "`", m.name}
			figures := map[string]figure{}
			var bestPeer figure
			for _, broker := range brokers {
				f := results.best(config.Name, broker, m)
				figures[broker] = f
				cells = append(cells, m.cell(f))
				if broker != weirName {
					bestPeer = m.better(bestPeer, f)
				}
			}
			weir, mosquitto, verdict := figures[weirName], figures[mosquittoName], nothing
			if t, ok := targets[row{config.Name, m.name}]; ok && len(o.variations) == 0 {
				verdict = t.verdict(m, weir, mosquitto)
			}
			lines = append(lines, tableLine(append(cells, ratio(weir, mosquitto), ratio(weir, bestPeer), verdict)))
		}
	}
	return strings.Join(lines, "\n")
}

func tableLine(cells []string) string { return "| " + strings.Join(cells, " | ") + " |" }

func (m metric) cell(f figure) string {
	if f.void {
		return "void"
	}
	text := m.format(f.value)
	if f.loadCPU > busyLoad {
		text += busyMark
	}
	if f.cpuPerDelivery > 0 {
		text += " (" + bench.Micros(f.cpuPerDelivery/1e3) + ")"
	}
	return text
}

func ratio(a, b figure) string {
	if !a.valid() || !b.valid() || b.value <= 0 {
		return nothing
	}
	return fmt.Sprintf("%.2f×", a.value/b.value)
}

func listVoids(configs []bench.Config, contenders []contender, results outcomes) (items []string) {
	for _, config := range configs {
		for _, c := range contenders {
			for round, run := range results[series{config.Name, c.broker, c.variant}] {
				if run.void != "" {
					items = append(items, fmt.Sprintf("- `%s`, %s, round %d: %s", config.Name, c.label(), round+1, strings.ReplaceAll(run.void, "\n", "; ")))
				}
			}
		}
	}
	return items
}
