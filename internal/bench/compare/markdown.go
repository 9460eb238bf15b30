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

// grid is a Markdown table.
type grid struct{ lines []string }

// newGrid aligns the columns whose headings end in a colon to the right.
func newGrid(headings ...string) *grid {
	g, rule := &grid{}, "|"
	var cells []string
	for _, heading := range headings {
		text, right := strings.CutSuffix(heading, ":")
		if cells = append(cells, text); right {
			rule += "--:|"
		} else {
			rule += "---|"
		}
	}
	g.add(cells...)
	g.lines = append(g.lines, rule)
	return g
}

func (g *grid) add(cells ...string) { g.lines = append(g.lines, "| "+strings.Join(cells, " | ")+" |") }

// with returns the table and, below it, the notes that are needed to read it.
func (g *grid) with(notes ...string) string {
	table := strings.Join(g.lines, "\n")
	if strings.Contains(table, busyMark) {
		notes = append(notes, fmt.Sprintf("%s The load used over %.0f%% of its core, and may be the limit.", busyMark, 100*busyLoad))
	}
	notes = slices.DeleteFunc(notes, func(note string) bool { return note == "" })
	return strings.TrimSpace(table + "\n\n" + strings.Join(notes, " "))
}

// columns makes a right-aligned heading of each name.
func columns(names []string) []string {
	return namesOf(names, func(name string) string { return name + ":" })
}

// cells returns each broker's figure in a row.
func (s *session) cells(row string, m metric, brokers []string) (cells []string) {
	for _, broker := range brokers {
		cells = append(cells, m.cell(s.figure(row, broker, m)))
	}
	return cells
}

func (m metric) cell(f figure) string {
	switch {
	case !f.measured:
		return nothing
	case f.void:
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
