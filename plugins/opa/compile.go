package opa

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/storage"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
)

type purpose int

const (
	forDeciding purpose = iota
	forTracing
	forTesting
)

// forbidden lists the built-in functions that reach out of the process, and how.
var forbidden = map[string]string{
	"http.send":          "uses the network",
	"net.lookup_ip_addr": "uses the network",
	"opa.runtime":        "reads the environment",
	"json.match_schema":  "follows $ref to files and the network",
	"json.verify_schema": "follows $ref to files and the network",
}

// program is a compiled folder. It never changes, so any goroutine may evaluate it.
type program struct {
	compiler *ast.Compiler
	store    storage.Store
	txn      storage.Transaction
	// volatile says that the same input may get another answer later.
	volatile bool
	// readsLevels says that input.levels is worth making.
	readsLevels bool
	// Each is nil if no file defines that rule of weir.authz.
	allow, deny, reason, narrow, cacheSeconds ast.Body
}

func compile(ctx context.Context, f *folder, use purpose) (*program, error) {
	modules, err := f.parse(use)
	if err != nil {
		return nil, err
	}
	p := &program{store: inmem.NewFromASTObject(f.data)}
	if p.txn, err = p.store.NewTransaction(ctx); err != nil {
		return nil, err
	}
	p.compiler = ast.NewCompiler().
		WithCapabilities(capabilities()).
		WithEnablePrintStatements(use != forDeciding).
		WithPathConflictsCheck(storage.NonEmpty(ctx, p.store, p.txn))
	if addLibrary(modules) && use == forDeciding {
		useNativeLibrary(p.compiler)
	}
	if p.compiler.Compile(modules); p.compiler.Failed() {
		return nil, describe(p.compiler.Errors)
	}
	for _, module := range p.compiler.Modules {
		ast.WalkRefs(module, p.noteUse)
	}
	for name, query := range map[string]*ast.Body{"allow": &p.allow, "deny": &p.deny, "reason": &p.reason, "narrow": &p.narrow, "cache_seconds": &p.cacheSeconds} {
		rule := ast.MustParseRef("data.weir.authz." + name)
		if _, err := f.data.Find(rule[1:]); err != nil && len(p.compiler.GetRules(rule)) == 0 {
			continue
		}
		if *query, err = p.prepare(rule); err != nil {
			return nil, fmt.Errorf("%v must be a rule without arguments: %w", rule, err)
		}
	}
	return p, nil
}

func (p *program) noteUse(ref ast.Ref) (done bool) {
	if builtin := ast.BuiltinMap[ref.String()]; builtin != nil {
		// Verifying a certificate reads the clock, though OPA does not mark it so.
		p.volatile = p.volatile || builtin.Nondeterministic || strings.HasPrefix(builtin.Name, "crypto.x509.parse_and_verify")
	}
	if ref.HasPrefix(ast.InputRootRef) {
		known := ref.ConstantPrefix()
		p.readsLevels = p.readsLevels || len(known) == 1 || known[1].Value == ast.String("levels")
	}
	return false
}

// prepare compiles a query for a rule's value.
func (p *program) prepare(rule ast.Ref) (ast.Body, error) {
	return p.compiler.QueryCompiler().Compile(ast.NewBody(ast.Equality.Expr(ast.NewTerm(rule), ast.NewTerm(valueVar))))
}

func capabilities() *ast.Capabilities {
	c := ast.CapabilitiesForThisVersion()
	c.AllowNet = []string{}
	c.Builtins = slices.DeleteFunc(c.Builtins, func(b *ast.Builtin) bool { return forbidden[b.Name] != "" })
	return c
}

func (f *folder) parse(use purpose) (map[string]*ast.Module, error) {
	sources := maps.Clone(f.policies)
	var problems []error
	if use == forTesting {
		for name, content := range f.tests {
			text, err := decode(name, content)
			sources[name], problems = text, append(problems, err)
		}
	}
	modules := map[string]*ast.Module{}
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		if isBlank(sources[name]) {
			continue
		}
		module, err := parseModule(name, sources[name])
		modules[name], problems = module, append(problems, err)
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	if use == forTesting {
		prepareTests(modules)
	}
	return modules, nil
}

// isBlank reports whether a file is empty or wholly commented out.
func isBlank(source string) bool {
	for line := range strings.Lines(source) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			return false
		}
	}
	return true
}

func parseModule(name, source string) (*ast.Module, error) {
	module, err := ast.ParseModuleWithOpts(name, source, ast.ParserOptions{RegoVersion: ast.RegoV1})
	if err == nil {
		return module, checkTenant(name, module)
	}
	if _, old := ast.ParseModuleWithOpts(name, source, ast.ParserOptions{RegoVersion: ast.RegoV0}); old == nil {
		return nil, fmt.Errorf("%w\n%s is in the syntax of Rego v0: write `allow if { ... }` and `deny contains x if { ... }`, or run `opa fmt --v0-v1 -w` on it", describe(err), name)
	}
	return nil, describe(err)
}

// checkTenant keeps the files in tenants/NAME/ from speaking for anyone else.
func checkTenant(name string, module *ast.Module) error {
	folders := strings.Split(name, "/")
	if len(folders) < 3 || folders[0] != "tenants" {
		return nil
	}
	own := &ast.Package{Path: ast.Ref{ast.DefaultRootDocument, ast.StringTerm("tenants"), ast.StringTerm(folders[1])}}
	if module.Package.Path.HasPrefix(own.Path) {
		return nil
	}
	return fmt.Errorf("%s:%d: a file in tenants/%s/ holds only that tenant's rules; write `%v`, or move it", name, module.Package.Location.Row, folders[1], own)
}

// describe gives each of OPA's errors a line that starts with its file and line.
func describe(err error) error {
	all, ok := errors.AsType[ast.Errors](err)
	if !ok {
		return err
	}
	var problems []error
	for _, problem := range all {
		message := strings.ReplaceAll(problem.Message, nativePrefix, "topics.")
		if name := strings.TrimPrefix(message, "undefined function "); forbidden[name] != "" {
			message = fmt.Sprintf("%s %s, which a policy may not; put what it needs in a data file, or have the authenticator set an attribute", name, forbidden[name])
		} else if strings.HasPrefix(problem.Message, "undefined function topics.") {
			message += "; the file needs `import data.weir.topics`"
		} else if strings.HasPrefix(message, "conflicting rules data.weir.authz.deny ") {
			message += "; `deny if` and `deny contains` do not mix, so write each as `deny contains \"why\" if ...`"
		} else if _, quotesSource := problem.Details.(*ast.ParserErrorDetail); problem.Details != nil && !quotesSource {
			message += ": " + strings.Join(strings.Fields(strings.Join(problem.Details.Lines(), "; ")), " ")
		}
		problems = append(problems, errors.New(located(problem.Location, message)))
	}
	return errors.Join(problems...)
}

func located(at *ast.Location, message string) string {
	if at == nil || at.File == "" {
		return message
	}
	return fmt.Sprintf("%s:%d: %s", at.File, at.Row, message)
}
