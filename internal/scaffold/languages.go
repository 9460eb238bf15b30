package scaffold

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
)

// languages add an SDK to a project, and what makes it stand alone.
var languages = map[string]func(*project){
	"go":             addGo,
	"rust":           addRust,
	"assemblyscript": func(p *project) { p.copyFolder("sdk/assemblyscript", sdkFolder) },
	"c":              func(*project) {},
}

const module = "github.com/weirmq/weir"

// goModules are those that the Go SDK imports, on any system.
var goModules = []string{
	"github.com/aperturerobotics/protobuf-go-lite",
	"github.com/fatih/color",
	"github.com/golang/protobuf",
	"github.com/hashicorp/go-hclog",
	"github.com/hashicorp/go-plugin",
	"github.com/hashicorp/yamux",
	"github.com/mattn/go-colorable",
	"github.com/mattn/go-isatty",
	"github.com/oklog/run",
	"golang.org/x/net",
	"golang.org/x/sys",
	"golang.org/x/text",
	"google.golang.org/genproto/googleapis/rpc",
	"google.golang.org/grpc",
	"google.golang.org/protobuf",
}

var goVersion = regexp.MustCompile(`(?m)^go .*$`)

func addGo(p *project) {
	p.copyFolder("sdk", sdkFolder+"/sdk")
	maps.DeleteFunc(p.files, func(file, _ string) bool {
		return strings.HasPrefix(file, sdkFolder+"/sdk/") && (path.Ext(file) != ".go" || strings.HasSuffix(file, "_test.go"))
	})

	ours := p.read("go.mod")
	var required strings.Builder
	for _, words := range linesAboutGoModules(ours) {
		fmt.Fprintf(&required, "\t%s %s // indirect\n", words[0], words[1])
	}
	rest := fmt.Sprintf("%s\n\nrequire (\n%s)\n", goVersion.FindString(ours), &required)
	p.files[sdkFolder+"/go.mod"] = fmt.Sprintf("module %s\n\n%s", module, strings.ReplaceAll(rest, " // indirect", ""))
	p.files["go.mod"] = fmt.Sprintf("module example.com/%s-extension\n\n%s\nrequire %s v0.0.0\n\nreplace %[3]s => ./%s\n", p.Name, rest, module, sdkFolder)
	for _, words := range linesAboutGoModules(p.read("go.sum")) {
		p.files["go.sum"] += strings.Join(words, " ") + "\n"
	}
}

// linesAboutGoModules returns the words of such lines of a go.mod or a go.sum.
func linesAboutGoModules(text string) (lines [][]string) {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 1 && slices.Contains(goModules, words[0]) {
			lines = append(lines, words)
		}
	}
	slices.SortFunc(lines, slices.Compare)
	return lines
}

var otherExamples = regexp.MustCompile(`\[\[package\]\]\nname = "(registry|validator)"\n(.+\n)*\n`)

func addRust(p *project) {
	p.copyFolder("sdk/rust", sdkFolder)
	// The suffix keeps the crate's name apart from keywords and other crates.
	crate := strings.ToLower(p.Name) + "-extension"
	rename := strings.NewReplacer(`"auth-rust"`, `"`+crate+`"`, "release/auth_rust", "release/"+strings.ReplaceAll(crate, "-", "_"))
	_, profile, _ := strings.Cut(p.read(examples+"/Cargo.toml"), "\n\n")
	p.files["Cargo.toml"] = fmt.Sprintf("%s\n[workspace]\nexclude = [%q]\n\n%s", rename.Replace(p.files["Cargo.toml"]), sdkFolder, profile)
	p.files["Cargo.lock"] = rename.Replace(otherExamples.ReplaceAllString(p.read(examples+"/Cargo.lock"), ""))
	p.files["Makefile"] = rename.Replace(p.files["Makefile"])
	p.files["rustfmt.toml"] = p.read(examples + "/rustfmt.toml")
}
