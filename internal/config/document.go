package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Document is a YAML or JSON text other than the configuration, such as an
// extension's tests. It is read by the same rules, and collects its mistakes.
type Document struct {
	// Root is null in an empty text.
	Root   *yaml.Node
	reader reader
}

// ReadDocument parses a file. environ is for ${VAR} in what becomes JSON.
func ReadDocument(file string, environ []string) (*Document, error) {
	data, err := readAtMost(file, maxFileSize+1)
	if err != nil {
		return nil, err
	}
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("%s is larger than %v; split it", file, Size(maxFileSize))
	}
	return ParseDocument(file, data, environ)
}

// ParseDocument is ReadDocument for a text that goes by name.
func ParseDocument(name string, data []byte, environ []string) (*Document, error) {
	text, err := decodeText(name, data)
	if err != nil {
		return nil, err
	}
	root, err := parseDocument(name, text)
	if root == nil {
		root = &yaml.Node{Kind: yaml.ScalarNode, Line: 1}
	}
	return &Document{root, reader{loader: newLoader(environ), source: name, inFile: true}}, err
}

// Fail notes a mistake in the value of key.
func (d *Document) Fail(node *yaml.Node, key, format string, args ...any) {
	d.reader.fail(node, keyPath{key}, fmt.Errorf(format, args...))
}

// Unknown notes that a key within key is none of known.
func (d *Document) Unknown(name *yaml.Node, key string, known []string) {
	if len(known) == 0 {
		d.Fail(name, key, "takes no keys; remove %q", name.Value)
		return
	}
	d.Fail(name, key, "unknown key %q; did you mean %q? The keys here are: %s", name.Value, nearest(name.Value, known), strings.Join(known, ", "))
}

// Err has a line for each mistake so far.
func (d *Document) Err() error { return errors.Join(d.reader.problems...) }

// IsNull reports whether nothing, null or ~ was written.
func IsNull(node *yaml.Node) bool { return isNull(node) }

// Entries yields the keys and values of a section, with those that << merges in.
func (d *Document) Entries(node *yaml.Node, key string) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(name, value *yaml.Node) bool) {
		if node.Kind != yaml.MappingNode && !isNull(node) {
			d.Fail(node, key, `must hold keys, not a value or a list; write "key: value", with a space after the colon`)
			return
		}
		for _, e := range d.reader.entries(node, slices.DeleteFunc(keyPath{key}, func(level string) bool { return level == "" })) {
			if !yield(e.key, e.value) {
				return
			}
		}
	}
}

// JSON returns a value as an extension would get it in its config, and the files
// that it would name to a bundled one.
func (d *Document) JSON(node *yaml.Node, key string) (text string, files []string) {
	value := d.reader.read(node, shape{Type: reflect.TypeFor[any]()}, keyPath{key})
	namedFiles(key, false, value, func(_, name string) { files = append(files, name) })
	var data strings.Builder
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // the reader gives only JSON's own types
	return strings.TrimSpace(data.String()), files
}
