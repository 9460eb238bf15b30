package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// reader checks one source against the schema and turns it into typed values.
// It notes each mistake and goes on, so that all are reported together.
type reader struct {
	*loader
	source string
	// inFile is set for a file: it has lines, and ${VAR} is expanded in it.
	inFile bool
	// base is the folder that relative paths start from.
	base string
}

func (r *reader) at(node *yaml.Node) origin {
	if !r.inFile {
		return origin{source: r.source}
	}
	return origin{r.source, node.Line}
}

func (r *reader) fail(node *yaml.Node, path keyPath, err error) {
	r.problems = append(r.problems, &problem{r.at(node), path.String(), err})
}

// read returns node's value, or nil if it has none or is wrong.
func (r *reader) read(node *yaml.Node, s shape, path keyPath) any {
	switch {
	case node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!"):
		r.fail(node, path, fmt.Errorf("the tag %q is not supported; write ${VAR} for a value kept elsewhere", node.Tag))
	case s.nests():
		return r.section(node, s, path)
	case s.Kind() == reflect.Slice:
		return r.list(node, s, path)
	case s.Kind() == reflect.Interface:
		return r.untyped(node, s, path)
	case node.Kind != yaml.ScalarNode:
		r.fail(node, path, errors.New("takes one value, not a list or a section; if the value starts with [ or {, put it in quotes"))
	case isNull(node):
		r.fail(node, path, errors.New("has no value; give one, or remove the key"))
	default:
		value, err := r.scalar(node, s)
		if err == nil {
			return value
		}
		r.fail(node, path, err)
	}
	return nil
}

func (r *reader) section(node *yaml.Node, s shape, path keyPath) any {
	if isNull(node) {
		if len(s.pattern) > 0 && s.pattern[len(s.pattern)-1] == "*" {
			return map[string]any{} // A name alone still declares something.
		}
		return nil
	}
	if node.Kind != yaml.MappingNode {
		example := "NAME"
		if s.Kind() == reflect.Struct {
			example = s.keys()[0]
		}
		r.fail(node, path, fmt.Errorf(`must hold keys, not a value or a list; write lines like "%s: ...", with a space after the colon`, example))
		return nil
	}
	values := map[string]any{}
	for _, entry := range r.entries(node, path) {
		name := entry.key.Value
		child, known := s.at(name)
		if !known {
			r.fail(entry.key, path.child(name), s.unknown(name))
			continue
		}
		r.origins[path.child(name).String()] = r.at(entry.key)
		if value := r.read(entry.value, child, path.child(name)); value != nil || s.Type == opaqueType {
			values[name] = value
		}
	}
	return values
}

type entry struct{ key, value *yaml.Node }

// entries lists a mapping's own keys, then those that `<<` merges into it.
func (r *reader) entries(node *yaml.Node, path keyPath) []entry {
	var entries []entry
	var merged []*yaml.Node
	seen := map[string]*yaml.Node{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		switch first := seen[key.Value]; {
		case key.Kind != yaml.ScalarNode || key.Value == "":
			r.fail(key, path, errors.New("has a key that is not a name; check the brackets, and fill in any {{ template }}"))
		case first != nil:
			r.fail(key, path.child(key.Value), fmt.Errorf("is already set at %s; keep one, or join the two", r.at(first)))
		case key.Value == "<<" && value.Kind == yaml.MappingNode:
			merged = append(merged, value)
		case key.Value == "<<" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		default:
			seen[key.Value] = key
			entries = append(entries, entry{key, value})
		}
	}
	for _, other := range merged {
		if other.Kind != yaml.MappingNode {
			r.fail(other, path, errors.New("<< merges only sections; point it at one"))
			continue
		}
		for _, entry := range r.entries(other, path) {
			if seen[entry.key.Value] == nil {
				seen[entry.key.Value] = entry.key
				entries = append(entries, entry)
			}
		}
	}
	return entries
}

func (r *reader) list(node *yaml.Node, s shape, path keyPath) any {
	if node.Kind != yaml.SequenceNode && !isNull(node) {
		r.fail(node, path, errors.New(`must be a list; write [a, b], or one "- item" a line`))
		return nil
	}
	items := []any{}
	for i, child := range node.Content {
		place := slices.Clone(path)
		place[len(place)-1] += fmt.Sprintf("[%d]", i)
		r.origins[place.String()] = r.at(child)
		if item := r.read(child, s.item(), place); item != nil || s.Elem().Kind() == reflect.Interface {
			items = append(items, item)
		}
	}
	return items
}

// untyped reads part of an extension's configuration. What JSON would not call
// a number, such as 0123 or a date, stays text.
func (r *reader) untyped(node *yaml.Node, s shape, path keyPath) any {
	switch {
	case node.Kind == yaml.MappingNode:
		s.Type = opaqueType
	case node.Kind == yaml.SequenceNode:
		s.Type = reflect.TypeFor[[]any]()
	case isNull(node):
		return nil
	case isPlain(node) && (strings.EqualFold(node.Value, "true") || strings.EqualFold(node.Value, "false")):
		s.Type = reflect.TypeFor[bool]()
	case isPlain(node) && json.Valid([]byte(node.Value)):
		return json.Number(node.Value)
	default:
		text, err := r.expand(node.Value)
		if err != nil {
			r.fail(node, path, err)
		}
		return text
	}
	return r.read(node, s, path)
}

func (r *reader) scalar(node *yaml.Node, s shape) (any, error) {
	if isPlain(node) && strings.IndexAny(node.Value, "“”„‘’") == 0 {
		return nil, errors.New(`starts with a curly quote, which YAML takes as text; use straight ones (")`)
	}
	text, err := r.expand(node.Value)
	if err != nil {
		return nil, err
	}
	if s.Type != reflect.TypeFor[Secret]() {
		text = strings.TrimSpace(text)
	}
	switch reflect.Zero(s.Type).Interface().(type) {
	case bool:
		return parseBool(text)
	case int:
		return parseCount(text)
	case Index:
		return parseIndex(text)
	case Size:
		return parseSize(text)
	case Duration:
		return parseDuration(text)
	case Path:
		return parsePath(text, r.base)
	case Address:
		return parseAddress(text)
	case Network:
		return parseNetwork(text)
	}
	if text == "" {
		return nil, errors.New("is empty; give a value, or remove it")
	}
	if len(s.oneOf) == 0 {
		return text, nil
	}
	if word := strings.ToLower(text); slices.Contains(s.oneOf, word) {
		return word, nil
	}
	return nil, fmt.Errorf("%q is not supported; choose from: %s", text, strings.Join(s.oneOf, ", "))
}
