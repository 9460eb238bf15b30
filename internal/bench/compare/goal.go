package main

import (
	"fmt"
	"math"
)

// goal is a target for one of Weir's figures: a multiple of a reference's, or
// else absolute.
type goal struct {
	metric          metric
	times, absolute float64
}

func (g goal) sign() string {
	if g.metric.lowerIsBetter {
		return "≤ "
	}
	return "≥ "
}

func (g goal) String() string {
	if g.times > 0 {
		return fmt.Sprintf("%s%g×", g.sign(), g.times)
	}
	return g.sign() + g.metric.format(g.absolute)
}

func (g goal) bound(reference figure) figure {
	if g.times == 0 {
		return exactly(g.absolute)
	}
	reference.value *= g.times
	return reference
}

// verdict says whether Weir's figure is within a bound. A miss is never rounded
// to look like less.
func (o *options) verdict(m metric, weir, bound figure) string {
	switch {
	case len(o.variations) > 0:
		return nothing
	case weir.void:
		return "**missed**: void"
	case !weir.valid() || !bound.valid():
		return "not measured"
	case m.atLeastAsGood(weir.value, bound.value):
		return "holds"
	case bound.value == 0:
		return "**missed**"
	case m.lowerIsBetter:
		return fmt.Sprintf("**missed**: %.2f× the bound", math.Ceil(100*weir.value/bound.value)/100)
	default:
		return fmt.Sprintf("**missed**: %.2f of it", math.Floor(100*weir.value/bound.value)/100)
	}
}

func newGoalGrid(first string) *grid {
	return newGrid(first, "Weir:", "Reference:", "Ratio:", "Target", "Verdict")
}

// goalRow is a line of a goal grid. note says what the reference is.
func (o *options) goalRow(title string, g goal, weir, reference figure, note string) []string {
	m, beside := g.metric, nothing
	if reference.measured {
		beside = note + ": " + m.cell(reference)
	}
	return []string{title, m.cell(weir), beside, ratio(weir, reference), g.String(), o.verdict(m, weir, g.bound(reference))}
}
