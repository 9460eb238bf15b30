package main

import (
	"fmt"
	"strings"

	"github.com/weirmq/weir/internal/bench"
)

// The chart has no background. Its colours are mid-tones, which read on a white
// page and on a black one, and each bar has its name and its figure beside it.
const (
	chartWidth         = 720
	namesEnd, barsFrom = 220, 230
	longestBar         = 380
	barHeight, barStep = 14, 19
	panelGap           = 16

	inkColour, weirColour, peerColour = "#767c85", "#1f7ae0", "#8d949e"
)

var chartPanels = []struct{ workload, title string }{
	{"fanin-q0", "Fan-in, QoS 0"},
	{"fanin-q1", "Fan-in, QoS 1"},
	{"fanout-q0", "Fan-out, QoS 0"},
	{"fanout-q1", "Fan-out, QoS 1"},
	{"p2p-q1", "Pairs, QoS 1"},
}

// chart draws the rates of one node as SVG.
func (s *session) chart() string {
	var body strings.Builder
	text := func(x float64, y int, attributes, words string) {
		fmt.Fprintf(&body, "<text x=\"%.0f\" y=\"%d\"%s>%s</text>\n", x, y, attributes, words)
	}
	const title, bold = "Deliveries a second on one core", ` font-weight="bold"`
	text(0, 18, bold+` font-size="17"`, title)
	text(0, 39, "", "Only Weir syncs QoS 1 messages to disk. Each group has its own scale.")
	y := 60
	for _, panel := range chartPanels {
		var longest float64
		for _, broker := range s.present() {
			longest = max(longest, s.figure(panel.workload, broker, throughput).value)
		}
		if longest == 0 {
			continue
		}
		text(0, y+barHeight-2, bold, panel.title)
		for _, broker := range s.present() {
			f, colour, style := s.figure(panel.workload, broker, throughput), peerColour, ""
			if broker == weirName {
				colour, style = weirColour, fmt.Sprintf(`%s fill=%q`, bold, weirColour)
			}
			length, label := longestBar*f.value/longest, bench.Grouped(f.value)
			if !f.valid() {
				label = throughput.cell(f)
			}
			text(namesEnd, y+barHeight-2, style+` text-anchor="end"`, broker)
			fmt.Fprintf(&body, "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"%d\" rx=\"2\" fill=%q/>\n", barsFrom, y, length, barHeight, colour)
			text(barsFrom+length+7, y+barHeight-2, style, label)
			y += barStep
		}
		y += panelGap
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img" `+
		`font-family="Helvetica, Arial, sans-serif" font-size="14" fill=%[3]q>`+"\n<title>%[4]s</title>\n%[5]s</svg>\n",
		chartWidth, y-panelGap, inkColour, title, body.String())
}
