package opa

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

// testName returns nil for a rule that is not a test.
func testName(rule *ast.Rule) (name ast.Ref, skip bool) {
	if len(rule.Head.Args) > 0 || rule.Default {
		return nil, false
	}
	head := rule.Head.Ref().GroundPrefix()
	for i, part := range head {
		text := strings.Trim(part.String(), `"`)
		if skip = strings.HasPrefix(text, "todo_test_"); skip || strings.HasPrefix(text, "test_") {
			return head[:i+1], skip
		}
	}
	return nil, false
}

// prepareTests keeps what passes from hiding what fails, be it another test of the
// same name or another case in a table.
func prepareTests(modules map[string]*ast.Module) {
	seen := map[string]int{}
	for _, file := range slices.Sorted(maps.Keys(modules)) {
		for _, rule := range modules[file].Rules {
			name, _ := testName(rule)
			if name == nil {
				continue
			}
			announceCases(rule, rule.Head.Ref()[len(name):])
			path := modules[file].Package.Path.Extend(name).String()
			if seen[path]++; seen[path] == 1 {
				continue
			}
			head, last := rule.Head.Ref().Copy(), len(name)-1
			numbered := fmt.Sprintf("%s#%d", strings.Trim(name[last].String(), `"`), seen[path])
			if head[last] = ast.StringTerm(numbered); last == 0 {
				head[0] = ast.VarTerm(numbered)
			}
			rule.Head.SetRef(head)
		}
	}
}

// announceCases makes a test like `test_x[name] if { some name in ... }` tell the
// tracer of each case as soon as it has its name.
func announceCases(rule *ast.Rule, caseName ast.Ref) {
	if len(caseName) == 0 {
		return
	}
	name := ast.ArrayTerm(caseName.Copy()...)
	unseen, after := name.Vars(), 0
	for i, expression := range rule.Body {
		if some, ok := expression.Terms.(*ast.SomeDecl); ok && !isCall(some.Symbols[0]) {
			continue // it declares variables, but gives them no value
		}
		ast.WalkVars(expression, func(v ast.Var) bool {
			if unseen.Contains(v) {
				delete(unseen, v)
				after = i + 1
			}
			return false
		})
	}
	announcement := ast.InternalTestCase.Expr(name).SetLocation(rule.Location)
	rule.Body = ast.NewBody(slices.Insert(rule.Body, after, announcement)...)
}

func isCall(term *ast.Term) bool {
	_, ok := term.Value.(ast.Call)
	return ok
}
