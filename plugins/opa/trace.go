package opa

import (
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/topdown/print"
)

// mostPrinted bounds the lines kept from a policy's print calls.
const mostPrinted = 1000

// triedRule is one definition of a rule, and how it fared.
type triedRule struct {
	Rule string `json:"rule"`
	File string `json:"file"`
	Line int    `json:"line"`
	Held bool   `json:"held"`
	// Stopped is the furthest line that a rule which did not hold came to.
	Stopped *sourceLine `json:"stopped,omitempty"`
}

type sourceLine struct {
	Line int    `json:"line"`
	Text string `json:"text"`
}

// tracer notes the rules that an evaluation tries, outside the library.
type tracer struct {
	rules   []*triedRule
	printed []string
	// cases are the names that a table test has announced.
	cases []ast.Ref

	source  func(file string) string
	byRule  map[*ast.Rule]*triedRule
	byQuery map[uint64]*triedRule
}

func trace(e *evaluation, source func(file string) string) *tracer {
	t := &tracer{rules: []*triedRule{}, source: source, byRule: map[*ast.Rule]*triedRule{}, byQuery: map[uint64]*triedRule{}}
	e.configure = func(query *topdown.Query) {
		clear(t.byQuery)
		// The index would pass over rules that cannot hold, which are the ones to explain.
		query.WithQueryTracer(t).WithPrintHook(t).WithIndexing(false)
	}
	return t
}

func (t *tracer) Enabled() bool               { return true }
func (t *tracer) Config() topdown.TraceConfig { return topdown.TraceConfig{} }

func (t *tracer) TraceEvent(event topdown.Event) {
	rule, isRule := event.Node.(*ast.Rule)
	tried := t.byQuery[event.QueryID]
	switch {
	case event.Op == topdown.EnterOp && isRule:
		t.enter(event.QueryID, rule)
	case event.Op == topdown.TestCaseOp:
		var name ast.Ref
		if parts, ok := event.Node.(*ast.Expr).Operand(0).Value.(*ast.Array); ok {
			parts.Foreach(func(part *ast.Term) { name = append(name, part) })
		}
		t.cases = append(t.cases, name)
	case tried == nil || tried.Held:
	case event.Op == topdown.ExitOp && isRule:
		tried.Held, tried.Stopped = true, nil
	case event.Op == topdown.FailOp && event.Location != nil:
		if line := event.Location.Row; tried.Stopped == nil || line > tried.Stopped.Line {
			tried.Stopped = &sourceLine{line, lineOf(t.source(tried.File), line)}
		}
	}
}

func (t *tracer) enter(query uint64, rule *ast.Rule) {
	at := rule.Location
	if at == nil || rule.Module.Package.Equal(library().Package) {
		return
	}
	if t.byRule[rule] == nil {
		t.byRule[rule] = &triedRule{Rule: rule.Head.Ref().GroundPrefix().String(), File: at.File, Line: at.Row}
		t.rules = append(t.rules, t.byRule[rule])
	}
	t.byQuery[query] = t.byRule[rule]
}

func (t *tracer) Print(from print.Context, text string) error {
	if len(t.printed) < mostPrinted {
		t.printed = append(t.printed, located(from.Location, text))
	}
	return nil
}

func lineOf(source string, number int) string {
	for line := range strings.Lines(source) {
		if number--; number == 0 {
			return strings.TrimSpace(line)
		}
	}
	return ""
}
