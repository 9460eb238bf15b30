package config

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/knadh/koanf/providers/confmap"
	"github.com/knadh/koanf/v2"
)

const (
	// delimiter joins levels inside koanf. Names may contain dots, but not this.
	delimiter    = "\x00"
	listenersKey = "listeners"
	clusterKey   = "cluster"
	maxFileSize  = 1 << 20
)

const defaults = `
data_dir: weir-data
listeners:
  mqtt: {type: tcp, address: "127.0.0.1:1883"}
  websocket: {type: ws, address: "127.0.0.1:8084"}
admin: {address: "127.0.0.1:8083"}
log: {level: info, format: text}
`

// Sources are the places that a configuration is read from.
type Sources struct {
	// File is a YAML or JSON file. If it is empty, FileVariable may name one.
	File string
	// Environ is the environment, as os.Environ returns it.
	Environ []string
	Flags   []Flag
	Bundled Bundled
}

// Flag is a command-line flag that sets a key.
type Flag struct{ Name, Key, Value string }

// loader merges the sources and collects what is wrong with them.
type loader struct {
	merged      *koanf.Koanf
	environment map[string]string
	// referenced are the variables that the file expands.
	referenced map[string]bool
	origins    origins
	problems   []error
	warnings   []string
	text       []byte
}

func newLoader(environ []string) *loader {
	l := &loader{merged: koanf.New(delimiter), environment: map[string]string{}, referenced: map[string]bool{}, origins: origins{}}
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		l.environment[name] = value
	}
	return l
}

// Load reads and checks a configuration. Its error has one line a mistake, each
// with the place, the key and the fix. It binds and writes nothing.
func Load(from Sources) (*Config, error) {
	c, problems, err := read(from)
	if err == nil {
		err = errors.Join(c.check(problems)...)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

// Peek reads a configuration for its admin section and data folder alone. The rest
// may need files and variables that only the broker has.
func Peek(from Sources) (*Config, error) {
	c, problems, err := read(from)
	return c, errors.Join(append(slices.DeleteFunc(problems, func(err error) bool {
		p, located := errors.AsType[*problem](err)
		return !located || p.key != "data_dir" && p.key != "admin.address"
	}), err)...)
}

// read also returns the mistakes that did not keep it from going on.
func read(from Sources) (_ *Config, problems []error, _ error) {
	l := newLoader(from.Environ)
	if from.File == "" {
		from.File = l.environment[FileVariable]
	}
	if err := l.readFile(from.File); err != nil {
		return nil, nil, err
	}
	l.readEnvironment()
	for _, flag := range from.Flags {
		path, s, err := l.resolve(strings.Split(flag.Key, "."))
		if err != nil {
			return nil, nil, &problem{origin{source: flag.Name}, flag.Key, err}
		}
		l.set(flag.Name, path, s, flag.Value)
	}

	c, err := l.config()
	c.File, c.text, c.bundled = from.File, l.text, from.Bundled
	return c, l.problems, err
}

func (l *loader) config() (*Config, error) {
	c := &Config{Warnings: l.warnings, origins: l.origins}
	// An empty section is a mistake to report, not a way to ask for none.
	if _, named := l.origins[clusterKey]; named {
		c.Cluster = defaultCluster()
	}
	if _, named := l.origins[aclKey]; named {
		c.ACL = &ACL{}
	}
	return c, l.merged.UnmarshalWithConf("", c, koanf.UnmarshalConf{Tag: "yaml"})
}

// readFile merges the defaults and then the file, if there is one. The default
// data folder is beside the file too, so that a file means the same data
// wherever the program is started.
func (l *loader) readFile(file string) error {
	base := folderOf(file)
	if err := l.readDocument("", base, defaults); err != nil || file == "" {
		clear(l.origins)
		return err
	}
	l.origins = origins{"": {source: file}}

	data, err := readAtMost(file, maxFileSize+1)
	if failure := new(fs.PathError); errors.As(err, &failure) {
		err = failure.Err
	}
	if err == nil && len(data) > maxFileSize {
		err = fmt.Errorf("it is larger than %v", Size(maxFileSize))
	}
	if err != nil {
		return &problem{at: origin{source: file}, err: fmt.Errorf("cannot be read: %w; name a YAML or JSON file with --config", err)}
	}
	l.text = data
	text, err := decodeText(file, data)
	if err != nil {
		return err
	}
	// A failed template leaves an empty file, and the defaults admit anyone.
	if strings.TrimSpace(text) == "" {
		return &problem{at: origin{source: file}, err: errors.New("is empty; write the configuration, or {} for the defaults")}
	}
	return l.readDocument(file, base, text)
}

// folderOf is empty for a pipe, whose paths start from the working folder.
func folderOf(file string) string {
	if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
		return filepath.Dir(file)
	}
	return ""
}

func readAtMost(file string, limit int64) ([]byte, error) {
	opened, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return io.ReadAll(io.LimitReader(opened, limit))
}

func (l *loader) readDocument(file, base, text string) error {
	node, err := parseDocument(file, text)
	if err != nil || node == nil {
		return err
	}
	r := &reader{loader: l, source: file, inFile: true, base: base}
	values := r.read(node, root, nil)
	if _, replaces := l.origins[listenersKey]; replaces {
		l.merged.Delete(listenersKey)
	}
	l.merge(values)
	return nil
}

func (l *loader) merge(values any) {
	if layer, ok := values.(map[string]any); ok {
		if err := l.merged.Load(confmap.Provider(layer, ""), nil); err != nil {
			l.problems = append(l.problems, err)
		}
	}
}
