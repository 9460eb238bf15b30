package opa

import (
	"strings"
	"sync"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/topdown"
	"github.com/open-policy-agent/opa/v1/types"

	"github.com/weirmq/weir/policies"
	"github.com/weirmq/weir/sdk"
)

const libraryFile = "(built in)/topics.rego"

var library = sync.OnceValue(func() *ast.Module {
	source, _ := policies.Files.ReadFile("library/topics.rego") // it is embedded
	module, err := parseModule(libraryFile, string(source))
	if err != nil {
		panic(err)
	}
	return module
})

// addLibrary reports whether the modules now hold the built-in library. Exact
// copies give way to it; one that differs is used instead, as stock OPA would.
func addLibrary(modules map[string]*ast.Module) bool {
	replaced := false
	for name, module := range modules {
		if module.Equal(library()) {
			delete(modules, name)
		} else if module.Package.Equal(library().Package) {
			replaced = true
		}
	}
	if !replaced {
		modules[libraryFile] = library()
	}
	return !replaced
}

// useNativeLibrary turns calls of the library into calls of the same functions in
// Go, which take a small part of the time. A test holds the two to the same answers.
func useNativeLibrary(compiler *ast.Compiler) {
	capabilities := compiler.Capabilities()
	for _, builtin := range natives() {
		capabilities.Builtins = append(capabilities.Builtins, builtin.Decl)
	}
	compiler.WithStageAfterID(ast.StageResolveRefs, ast.CompilerStageDefinition{
		Name: "UseNativeLibrary",
		Stage: func(c *ast.Compiler) *ast.Error {
			for _, module := range c.Modules {
				ast.WalkTerms(module, replaceWithNative)
			}
			return nil
		},
	})
}

const nativePrefix = "__weir_topics_"

func replaceWithNative(term *ast.Term) bool {
	home := library().Package.Path
	if ref, ok := term.Value.(ast.Ref); ok && len(ref) == len(home)+1 && ref.HasPrefix(home) {
		name, _ := ref[len(home)].Value.(ast.String)
		if builtin := natives()[nativePrefix+string(name)]; builtin != nil {
			term.Value = builtin.Decl.Ref()
		}
	}
	return false
}

var natives = sync.OnceValue(func() map[string]*topdown.Builtin {
	all := map[string]*topdown.Builtin{}
	// As in Rego, a function is undefined, here nil, rather than false.
	add := func(name string, signature *types.Function, function func([]*ast.Term) *ast.Term) {
		all[nativePrefix+name] = &topdown.Builtin{
			Decl: &ast.Builtin{Name: nativePrefix + name, Decl: signature, CanSkipBctx: true},
			Func: func(_ topdown.BuiltinContext, operands []*ast.Term, yield func(*ast.Term) error) error {
				if result := function(operands); result != nil {
					return yield(result)
				}
				return nil
			},
		}
	}
	for name, holds := range map[string]func(a, b string) bool{"matches": matches, "covers": covers, "overlaps": overlaps} {
		add(name, types.NewFunction(types.Args(types.A, types.A), types.B), func(operands []*ast.Term) *ast.Term {
			a, _ := operands[0].Value.(ast.String)
			b, _ := operands[1].Value.(ast.String)
			if validFilter(string(a)) && validFilter(string(b)) && holds(string(a), string(b)) {
				return ast.InternedTerm(true)
			}
			return nil
		})
	}
	add("level", types.NewFunction(types.Args(types.A), types.S), func(operands []*ast.Term) *ast.Term {
		if text := level(operands[0]); text != "" {
			return ast.StringTerm(text)
		}
		return nil
	})
	add("fill", types.NewFunction(types.Args(types.A, types.A), types.S), fill)
	return all
})

// level returns "" for a value that cannot be one.
func level(term *ast.Term) string {
	if term == nil {
		return ""
	}
	if text, ok := term.Value.(ast.String); ok && sdk.ValidLevel(string(text)) {
		return string(text)
	}
	if number, ok := term.Value.(ast.Number); ok && !strings.ContainsAny(string(number), ".eE") {
		return string(number)
	}
	return ""
}

func fill(operands []*ast.Term) *ast.Term {
	template, isString := operands[0].Value.(ast.String)
	values, isObject := operands[1].Value.(ast.Object)
	if !isString || !isObject {
		return nil
	}
	filled := make([]byte, 0, 128)
	for part := range strings.SplitAfterSeq(string(template), "}") {
		start := strings.LastIndexByte(part, '{')
		if start < 0 || !strings.HasSuffix(part, "}") {
			filled = append(filled, part...)
			continue
		}
		text := level(values.Get(ast.InternedTerm(part[start+1 : len(part)-1])))
		if text == "" {
			return nil
		}
		filled = append(append(filled, part[:start]...), text...)
	}
	return ast.StringTerm(string(filled))
}
