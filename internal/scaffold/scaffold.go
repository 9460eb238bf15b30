// Package scaffold writes a new extension's project: the example authenticator
// of a language, with a copy of the SDK that it needs.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/template"

	_ "github.com/weirmq/weir" // fills sources.Files
	"github.com/weirmq/weir/internal/scaffold/sources"
)

const (
	examples  = "examples/extensions"
	sdkFolder = "weir-sdk"
)

//go:embed templates
var templates embed.FS

// A name goes into a Makefile, a module's path and the broker's configuration.
var validName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_-]{0,63}$`)

// Languages lists what Write takes.
func Languages() []string { return slices.Sorted(maps.Keys(languages)) }

// Write creates a project in dir, which must be new or empty, and returns its
// name: that of the folder.
func Write(dir, language string) (name string, err error) {
	if _, known := languages[language]; !known {
		return "", fmt.Errorf("there is no template for %q; the languages are: %s", language, strings.Join(Languages(), ", "))
	}
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if name = filepath.Base(absolute); !validName.MatchString(name) {
		return "", fmt.Errorf("%q cannot name an extension; start with a letter, and use up to 64 letters, digits, - and _", name)
	}
	if entries, err := os.ReadDir(dir); len(entries) > 0 {
		return "", fmt.Errorf("%s is not empty, and nothing was written; pick another name", dir)
	} else if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("nothing was written; pick another name: %w", err)
	}
	p := &project{Name: name, Language: language, files: map[string]string{}}
	if err := p.assemble(); err != nil {
		return "", err
	}
	for file, text := range p.files {
		if err := create(filepath.Join(dir, file), text); err != nil {
			return "", fmt.Errorf("the project in %s is incomplete: %w", dir, err)
		}
	}
	return name, nil
}

func create(file, text string) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = out.WriteString(text)
	return errors.Join(err, out.Close())
}

// project is what will be written. The templates read its exported fields.
type project struct {
	Name, Language string

	files map[string]string
	err   error
}

func (p *project) assemble() error {
	example := "auth-" + p.Language
	p.copyFolder(path.Join(examples, example), ".")
	for file, text := range p.files {
		p.files[file] = strings.ReplaceAll(text, "../../../sdk/"+p.Language, "./"+sdkFolder)
	}
	p.files["Makefile"] = strings.ReplaceAll(p.files["Makefile"], example, p.Name)
	p.files["test.yaml"] = p.read(examples + "/auth-test.yaml")
	p.files[sdkFolder+"/sdk.proto"] = p.read("sdk/sdk.proto")
	p.files[sdkFolder+"/LICENSE"] = p.read("LICENSE")
	languages[p.Language](p)

	for file, source := range map[string]string{"README.md": "README.md", "weir.yaml": "weir.yaml", ".gitignore": "gitignore"} {
		var text bytes.Buffer
		if err := template.Must(template.ParseFS(templates, "templates/"+source+".tmpl")).Execute(&text, p); err != nil {
			return err
		}
		p.files[file] = text.String()
	}
	return p.err
}

func (p *project) read(source string) string {
	text, err := sources.Files.ReadFile(source)
	p.err = errors.Join(p.err, err)
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func (p *project) copyFolder(from, to string) {
	err := fs.WalkDir(sources.Files, from, func(source string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			p.files[path.Join(to, strings.TrimPrefix(source, from))] = p.read(source)
		}
		return err
	})
	p.err = errors.Join(p.err, err)
}
