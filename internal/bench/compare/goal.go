package main

import "fmt"

// goal is a target for one of Weir's figures.
type goal struct {
	metric metric
	// reference is measured in the same run, unless its figure is published.
	reference, referenceNote string
	published                float64
	// The target is a multiple of the reference's figure, or else absolute.
	times, absolute float64
}

func goalHeader(first string) []string {
	return []string{
		"| " + first + " | Figure | Weir | Reference | Weir ÷ reference | Target | Share of the target |",
		"|---|---|--:|--:|--:|--:|---|",
	}
}

func (g goal) row(title string, weir, reference figure, judge bool) []string {
	m := g.metric
	target := figure{measured: true, value: g.absolute}
	if g.published > 0 {
		reference = figure{measured: true, value: g.published}
	} else if g.times > 0 {
		target, target.value = reference, g.times*reference.value
	}
	cells := []string{title, m.name, m.cell(weir), nothing, ratio(weir, reference), nothing, nothing}
	if reference.measured {
		cells[3] = fmt.Sprintf("%s: %s", g.referenceNote, m.cell(reference))
	}
	if !judge || !target.valid() {
		return cells
	}
	sign, share := "≥", ratio(weir, target)
	if m.lowerIsBetter {
		sign, share = "≤", ratio(target, weir)
	}
	cells[5], cells[6] = sign+" "+m.format(target.value), share+": **missed**"
	if weir.valid() && m.atLeastAsGood(weir.value, target.value) {
		cells[6] = share + ": holds"
	}
	return cells
}
