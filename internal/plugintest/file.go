package plugintest

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/weirmq/weir/internal/config"
	"github.com/weirmq/weir/sdk"
)

const defaultTimeout = 5 * time.Second

var (
	setupKeys = []string{"config", "files", "store", "http", "timeout"}
	fileKeys  = slices.Concat(setupKeys, []string{"tests"})
	testKeys  = slices.Concat([]string{"name", "steps"}, setupKeys, stepKeys)
)

// File is a file of tests that has been read and checked.
type File struct {
	path  string
	setup setup
	tests []test
}

// setup is what an instance starts with. A test's adds to the file's.
type setup struct {
	config string
	// named are the files that config would name to a bundled extension.
	named   []string
	files   map[string][]byte
	store   map[string][]byte
	mocks   []mock
	timeout time.Duration
}

type test struct {
	name  string
	line  int
	setup setup
	steps []step
}

// reader turns the document into tests, and notes every mistake.
type reader struct {
	*config.Document
	path string
}

// Read reads a file of tests. Its error has a line for each mistake.
func Read(path string) (*File, error) {
	document, err := config.ReadDocument(path, os.Environ())
	if err != nil {
		return nil, err
	}
	r := reader{document, path}
	keys := r.keys(r.Root, "", fileKeys)
	f := &File{path: path, setup: r.setup(keys, setup{})}
	if tests := keys["tests"]; tests != nil {
		for _, node := range r.items(tests, "tests") {
			f.tests = append(f.tests, r.test(node, f.setup))
		}
	}
	return f, r.Err()
}

// Count returns the number of tests.
func (f *File) Count() int { return len(f.tests) }

// SetConfig replaces the file's config with a YAML or JSON text that goes by name.
func (f *File) SetConfig(name, text string) error {
	document, err := config.ParseDocument(name, []byte(text), os.Environ())
	if err != nil {
		return err
	}
	f.setup = reader{document, f.path}.setup(map[string]*yaml.Node{"config": document.Root}, f.setup)
	return document.Err()
}

// keys returns the values of a section whose keys must be among known.
func (r reader) keys(node *yaml.Node, key string, known []string) map[string]*yaml.Node {
	values := map[string]*yaml.Node{}
	for name, value := range r.Entries(node, key) {
		if slices.Contains(known, name.Value) {
			values[name.Value] = value
		} else {
			r.Unknown(name, key, known)
		}
	}
	return values
}

func (r reader) items(node *yaml.Node, key string) []*yaml.Node {
	if node.Kind != yaml.SequenceNode && !config.IsNull(node) {
		r.Fail(node, key, `must be a list; write [a, b], or one "- item" a line`)
		return nil
	}
	return node.Content
}

func (r reader) setup(keys map[string]*yaml.Node, s setup) setup {
	if node := keys["config"]; node != nil {
		if node.Kind != yaml.MappingNode && !config.IsNull(node) {
			r.Fail(node, "config", "must hold keys, as in the broker's configuration")
		}
		if s.config, s.named = r.JSON(node, "config"); s.config == "null" {
			s.config = ""
		}
	}
	if node := keys["files"]; node != nil {
		s.files = overlay(s.files, r.files(node))
	}
	if node := keys["store"]; node != nil {
		s.store = overlay(s.store, read[map[string][]byte](r, node, "store"))
	}
	if node := keys["http"]; node != nil {
		s.mocks = append(r.mocks(node), s.mocks...)
	}
	if node := keys["timeout"]; node != nil {
		var err error
		if s.timeout, err = time.ParseDuration(node.Value); err != nil || s.timeout <= 0 {
			r.Fail(node, "timeout", "must be a duration with its unit, like 500ms or 10s")
		}
	}
	return s
}

func overlay(base, top map[string][]byte) map[string][]byte {
	both := map[string][]byte{}
	maps.Copy(both, base)
	maps.Copy(both, top)
	return both
}

func (r reader) test(node *yaml.Node, base setup) test {
	keys := r.keys(node, "test", testKeys)
	t := test{name: fmt.Sprintf("line %d", node.Line), line: node.Line, setup: r.setup(keys, base)}
	if name := keys["name"]; name != nil {
		t.name = cmp.Or(strings.TrimSpace(r.text(name, "name")), t.name)
	}
	delete(keys, "http") // it is the whole test's
	steps := keys["steps"]
	if steps == nil {
		t.steps = []step{r.step(node, keys)}
	} else {
		for _, key := range stepKeys {
			if keys[key] != nil {
				r.Fail(keys[key], key, "cannot stand beside steps; move it into one of them")
			}
		}
		for _, item := range r.items(steps, "steps") {
			t.steps = append(t.steps, r.step(item, r.keys(item, "step", slices.Concat(stepKeys, []string{"http"}))))
		}
	}
	for _, s := range t.steps[min(1, len(t.steps)):] {
		if s.hook == initHook {
			r.Fail(s.node, initHook, "can only be the first step")
		}
	}
	if r.Err() == nil && !slices.ContainsFunc(t.steps, func(s step) bool { return s.expects }) {
		r.Fail(node, "test", "expects nothing; add expect or expect_error")
	}
	return t
}

// mock answers the HTTP requests that fit.
type mock struct {
	request  expectation
	response *sdk.HttpResponse
	err      string
}

func (r reader) mocks(node *yaml.Node) (mocks []mock) {
	for _, item := range r.items(node, "http") {
		keys := r.keys(item, "http", []string{"request", "response", "error"})
		m := mock{request: func(reflect.Value) []miss { return nil }}
		if request := keys["request"]; request != nil {
			m.request = r.expect(request, reflect.TypeFor[*sdk.HttpRequest](), "http.request")
		}
		switch response, failure := keys["response"], keys["error"]; {
		case (response == nil) == (failure == nil):
			r.Fail(item, "http", "takes either a response or an error")
		case failure != nil:
			m.err = r.text(failure, "http.error")
		default:
			m.response = cmp.Or(read[*sdk.HttpResponse](r, response, "http.response"), &sdk.HttpResponse{})
			m.response.Status = cmp.Or(m.response.Status, 200)
		}
		mocks = append(mocks, m)
	}
	return mocks
}
