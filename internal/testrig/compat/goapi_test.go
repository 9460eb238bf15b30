package compat

import (
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/weirmq/weir"

func internal(path string) bool {
	return strings.HasPrefix(path, module+"/") && strings.Contains(path+"/", "/internal/")
}

func goList(t *testing.T, args ...string) []string {
	command := exec.Command("go", append([]string{"list"}, args...)...)
	command.Stderr = os.Stderr
	listing, err := command.Output()
	must(t, err)
	return strings.FieldsFunc(string(listing), func(r rune) bool { return r == '\n' })
}

// publicPackages reads them from what the compiler has left in Go's cache.
func publicPackages(t *testing.T) (all []*types.Package) {
	// go test repeats a cached result unless the test has itself read what has changed.
	for _, dir := range goList(t, "-f", "{{.Dir}}", module+"/...") {
		_, err := os.ReadDir(dir)
		must(t, err)
	}
	paths := slices.DeleteFunc(goList(t, "-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, module+"/..."), internal)
	files := goList(t, append([]string{"-export", "-f", "{{.Export}}"}, paths...)...)
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(files[slices.Index(paths, path)])
	})
	for _, path := range paths {
		p, err := compiled.Import(path)
		must(t, err)
		all = append(all, p)
	}
	return all
}

func TestPromisedGoAPI(t *testing.T) { listGoAPI(publicPackages(t)...).Check(t, "go") }

func TestEveryKindOfBreakInAGoAPIIsFound(t *testing.T) {
	const released = `package p
const Most = 10
var Default *Options
type Options struct { Name string; Inner hidden; private int }
type hidden struct { Depth int }
type Level int
type Sink interface { Take(name string) error }
type Sealed interface { Get() int; seal() }
func New(o Options, more ...int) (*Options, error) { return nil, nil }
func (Options) Check() {}
func Pick[T any](T) {}`
	list := func(source string) Listing {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "p.go", source, 0)
		must(t, err)
		p, err := new(types.Config).Check(module+"/p", files, []*ast.File{file}, nil)
		must(t, err)
		return listGoAPI(p)
	}
	for _, edit := range []struct{ old, new, want string }{
		{"type Level int", "type Level int; func Fresh() {}; type Other interface{ Do() }; func (Level) Up() {}", ""},
		{"Name string", "Name, Fresh string", ""},
		{"private int", "other bool", ""},
		{"hidden", "renamed", ""},
		{"New(o Options", "New(options Options", ""},
		{"seal()", "seal(); Put()", ""},
		{"Take(name string) error", "Take(name string) error; Flush()", "p.Sink interface needs Flush"},
		{"Take(name string) error", "Take(name string) error; seal()", "p.Sink interface needs embedding"},
		{"Take(name string)", "Take(name []byte)", "p.Sink.Take"},
		{"func New", "func Make", "p.New"},
		{"more ...int", "more []int", "p.New"},
		{"(*Options, error)", "(*Level, error)", "p.New"},
		{"Name string", "name string", "p.Options.Name"},
		{"Name string", "Name []byte", "p.Options.Name"},
		{"Depth int", "Depth uint", "Depth"},
		{"(Options) Check", "(*Options) Check", "p.Options.Check"},
		{"Level int", "Level string", "p.Level"},
		{"Most = 10", "Most = 11", "p.Most"},
		{"Default *Options", "Default Options", "p.Default"},
		{"T any", "T comparable", "p.Pick"},
	} {
		breaks := list(strings.ReplaceAll(released, edit.old, edit.new)).Breaks(list(released))
		expect(t, edit.new, strings.Join(breaks, "\n"), edit.want)
	}
}
