package opa

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
)

// mostDoubts keeps a generated policy from flooding the log.
const mostDoubts = 10

// inputFields lists the keys of those objects in the input that have fixed ones.
var inputFields = map[string][]string{
	"input":             {"action", "topic", "levels", "qos", "retain", "client"},
	"input.client":      {"id", "username", "identity", "type", "ip", "listener", "cert", "claims", "attributes"},
	"input.client.cert": {"cn", "sans", "fingerprint", "issuers"},
}

// inputWords lists the values of those fields that have only a few.
var inputWords = map[string][]string{
	"input.action":      {"publish", "subscribe"},
	"input.client.type": {"DEVICE", "APPLICATION"},
}

// doubts finds what compiles but can never hold. Rego takes a misspelt name as
// undefined, so a deny rule with one would let everything pass without a word.
func (p *program) doubts() (found []string) {
	var read []ast.Ref
	note := func(at *ast.Location, doubt string) {
		if doubt != "" && len(found) < mostDoubts && !slices.Contains(found, located(at, doubt)) {
			found = append(found, located(at, doubt))
		}
	}
	files := slices.Sorted(maps.Keys(p.compiler.Modules))
	for _, file := range files {
		for _, rule := range p.compiler.Modules[file].Rules {
			ast.WalkExprs(rule, func(expr *ast.Expr) bool {
				note(expr.Location, unknownWord(expr))
				return false
			})
			ast.WalkTerms(rule, func(term *ast.Term) bool {
				if ref, ok := term.Value.(ast.Ref); ok && ref.HasPrefix(ast.DefaultRootRef) {
					read = append(read, ref.ConstantPrefix())
				} else if ok {
					note(term.Location, unknownField(ref))
				}
				return false
			})
		}
	}
	for _, file := range files {
		module := p.compiler.Modules[file]
		note(module.Package.Location, unheard(module, read))
	}
	return found
}

func unknownField(ref ast.Ref) string {
	if !ref.HasPrefix(ast.InputRootRef) {
		return ""
	}
	for i := 1; i < len(ref); i++ {
		key, named := ref[i].Value.(ast.String)
		if fields := inputFields[ref[:i].String()]; named && fields != nil && !slices.Contains(fields, string(key)) {
			return fmt.Sprintf("there is no %v; %v has %s", ref[:i+1], ref[:i], strings.Join(fields, ", "))
		}
	}
	return ""
}

func unknownWord(expr *ast.Expr) string {
	if !expr.IsCall() || len(expr.Operands()) < 2 || !slices.Contains([]string{ast.Equality.Name, ast.Equal.Name}, expr.Operator().String()) {
		return ""
	}
	for i := range 2 {
		field, isRef := expr.Operand(i).Value.(ast.Ref)
		word, isText := expr.Operand(1 - i).Value.(ast.String)
		if !isRef || !isText {
			continue
		}
		if words := inputWords[field.String()]; words != nil && !slices.Contains(words, string(word)) {
			return fmt.Sprintf("%v is never %v, but %q or %q", field, word, words[0], words[1])
		}
	}
	return ""
}

// unheard finds an allow or deny rule in a package that no rule reads.
func unheard(module *ast.Module, read []ast.Ref) string {
	path := module.Package.Path
	if path.String() == "data.weir.authz" {
		return ""
	}
	for _, rule := range module.Rules {
		name := rule.Head.Ref()[0].String()
		own := path.Append(ast.StringTerm(name))
		if (name == "allow" || name == "deny") && !slices.ContainsFunc(read, func(ref ast.Ref) bool { return own.HasPrefix(ref) || ref.HasPrefix(own) }) {
			return fmt.Sprintf("nothing reads the rule %s in `%v`; decisions are made in `package weir.authz`", name, module.Package)
		}
	}
	return ""
}
