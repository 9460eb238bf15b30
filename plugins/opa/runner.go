package opa

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
)

// testTimeLimit bounds one test, which may hold many decisions.
const testTimeLimit = 30 * time.Second

const selectionSchema = `{"type": "object", "properties": {"run": {"type": "string", "format": "regex"}}}`

type testResult struct {
	Name string `json:"name"`
	File string `json:"file"`
	Line int    `json:"line"`
	// Outcome is pass, fail or skip.
	Outcome string   `json:"outcome"`
	Problem string   `json:"problem,omitempty"`
	Printed []string `json:"printed,omitempty"`
}

// test runs the rules that `opa test` would. OPA's own runner would link Go's
// testing package into the broker.
func (e *extension) test(ctx context.Context, input string) ([]testResult, error) {
	var selection struct{ Run string }
	if err := decodeJSON(input, &selection); err != nil {
		return nil, fmt.Errorf("the input does not fit: %w", err)
	}
	selected, err := regexp.Compile(selection.Run)
	if err != nil {
		return nil, fmt.Errorf("run: %w", err)
	}
	p, err := compile(ctx, e.folder, forTesting)
	if err != nil {
		return nil, err
	}
	results := []testResult{}
	for _, file := range slices.Sorted(maps.Keys(p.compiler.Modules)) {
		module := p.compiler.Modules[file]
		for _, rule := range module.Rules {
			name, skip := testName(rule)
			if name == nil {
				continue
			}
			path := module.Package.Path.Extend(name)
			if !selected.MatchString(path.String()) {
				continue
			}
			result := testResult{Name: strings.TrimPrefix(path.String(), "data."), File: file, Line: rule.Location.Row, Outcome: "skip"}
			if !skip {
				e.runTest(ctx, p, path, &result)
			}
			results = append(results, result)
		}
	}
	return results, nil
}

func (e *extension) runTest(ctx context.Context, p *program, path ast.Ref, result *testResult) {
	result.Outcome = "fail"
	query, err := p.prepare(path)
	if err != nil {
		result.Problem = describe(err).Error()
		return
	}
	run := p.evaluate(ctx, nil, testTimeLimit)
	steps := trace(run, e.folder.source)
	value := run.value(query)
	result.Printed = steps.printed
	failed := slices.IndexFunc(steps.cases, func(name ast.Ref) bool { return !passes(find(value, name)) })
	switch {
	case run.err != nil:
		result.Problem = run.err.Error()
	case failed >= 0:
		result.Problem = fmt.Sprintf("the case %v does not hold", ast.NewArray(steps.cases[failed]...))
	case passes(value):
		result.Outcome = "pass"
	case len(steps.rules) > 0 && steps.rules[0].Stopped != nil:
		stopped := steps.rules[0].Stopped
		result.Problem = fmt.Sprintf("line %d does not hold: %s", stopped.Line, stopped.Text)
	default:
		result.Problem = fmt.Sprintf("its value is %v", value)
	}
}

// passes reports whether a test's value is true, or a table of cases that all are.
func passes(value ast.Value) bool {
	if cases, ok := value.(ast.Object); ok {
		return cases.Len() > 0 && !cases.Until(func(_, result *ast.Term) bool { return !passes(result.Value) })
	}
	return value == ast.Boolean(true)
}

func find(within ast.Value, path ast.Ref) (found ast.Value) {
	if within != nil {
		found, _ = within.Find(path)
	}
	return found
}
