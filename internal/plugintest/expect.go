package plugintest

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/weirmq/weir/internal/config"
	"github.com/weirmq/weir/sdk"
)

const (
	containsTag = "!contains"
	matchesTag  = "!matches"
)

// expectation returns the ways in which a value is not as a test says.
type expectation func(got reflect.Value) []miss

type miss struct {
	line int
	text string
}

func unless(holds bool, line int, key string, got reflect.Value, want string) []miss {
	if holds {
		return nil
	}
	return []miss{{line, fmt.Sprintf("%s: got %s, want %s", key, shorten(render(got)), shorten(want))}}
}

// all passes over nil.
func all(parts ...expectation) expectation {
	return func(got reflect.Value) (misses []miss) {
		for _, part := range parts {
			if part != nil {
				misses = append(misses, part(got)...)
			}
		}
		return misses
	}
}

// expect reads what a value of type t should be. Only the keys that are written
// count, but a list must have all its items.
func (r reader) expect(node *yaml.Node, t reflect.Type, key string) expectation {
	switch {
	case config.IsNull(node):
		return func(got reflect.Value) []miss { return unless(isEmpty(got), node.Line, key, got, "none") }
	case isText(t):
		return r.expectText(node, key)
	case t.Kind() == reflect.Pointer:
		inner := r.expect(node, t.Elem(), key)
		return func(got reflect.Value) []miss {
			if got.IsNil() {
				return unless(false, node.Line, key, got, renderNode(node))
			}
			return inner(got.Elem())
		}
	case t.Kind() == reflect.Struct:
		return r.expectFields(node, t, key)
	case t.Kind() == reflect.Map, t == pairs && node.Kind == yaml.MappingNode:
		return r.expectNamed(node, key)
	case t.Kind() == reflect.Slice:
		return r.expectList(node, t, key)
	}
	want := reflect.New(t).Elem()
	r.fill(node, want, key)
	return func(got reflect.Value) []miss { return unless(got.Equal(want), node.Line, key, got, render(want)) }
}

func (r reader) expectFields(node *yaml.Node, t reflect.Type, key string) expectation {
	var parts []expectation
	for name, value := range r.Entries(node, key) {
		if f, ok := r.field(t, name, key); ok {
			inner := r.expect(value, t.Field(f.index).Type, key+"."+f.name)
			parts = append(parts, func(got reflect.Value) []miss { return inner(got.Field(f.index)) })
		}
	}
	return all(parts...)
}

// expectNamed is for a map, and for headers or user properties written like one.
func (r reader) expectNamed(node *yaml.Node, key string) expectation {
	var parts []expectation
	for name, value := range r.Entries(node, key) {
		inner := r.expect(value, reflect.TypeFor[*string](), key+"."+name.Value)
		parts = append(parts, func(got reflect.Value) []miss { return inner(reflect.ValueOf(lookUp(got, name.Value))) })
	}
	return all(parts...)
}

func lookUp(in reflect.Value, name string) *string {
	if in.Kind() == reflect.Map {
		if value := in.MapIndex(reflect.ValueOf(name)); value.IsValid() {
			return new(textOf(value))
		}
		return nil
	}
	for _, pair := range in.Interface().([]*sdk.Pair) {
		if strings.EqualFold(pair.GetName(), name) {
			return new(pair.GetValue())
		}
	}
	return nil
}

func (r reader) expectList(node *yaml.Node, t reflect.Type, key string) expectation {
	var items []expectation
	for i, child := range r.items(node, key) {
		items = append(items, r.expect(child, t.Elem(), fmt.Sprintf("%s[%d]", key, i)))
	}
	return func(got reflect.Value) (misses []miss) {
		if got.Len() != len(items) {
			return unless(false, node.Line, key, got, fmt.Sprintf("a list of %d, not %d", len(items), got.Len()))
		}
		for i, item := range items {
			misses = append(misses, item(got.Index(i))...)
		}
		return misses
	}
}

func (r reader) expectText(node *yaml.Node, key string) expectation {
	holds, want := r.textTest(node, key)
	return func(got reflect.Value) []miss { return unless(holds(textOf(got)), node.Line, key, got, want) }
}

func (r reader) textTest(node *yaml.Node, key string) (holds func(got string) bool, want string) {
	switch {
	case node.Kind != yaml.ScalarNode:
		parts := r.text(node, key)
		return func(got string) bool { return jsonCovers(got, parts) }, "JSON with " + parts
	case node.Tag == containsTag:
		return contains(node.Value)
	case node.Tag == matchesTag:
		pattern, err := regexp.Compile(node.Value)
		if err != nil {
			r.Fail(node, key, "%w", err)
		}
		return func(got string) bool { return pattern.MatchString(got) }, "text that matches " + node.Value
	}
	text := r.text(node, key)
	return func(got string) bool { return got == text }, quote(text)
}

func contains(part string) (holds func(got string) bool, want string) {
	return func(got string) bool { return strings.Contains(got, part) }, "text that contains " + quote(part)
}

// expectParts reads one or more things that a text should contain.
func (r reader) expectParts(node *yaml.Node, key string) expectation {
	switch {
	case node.Kind == yaml.SequenceNode:
		var parts []expectation
		for _, child := range node.Content {
			parts = append(parts, r.expectParts(child, key))
		}
		return all(parts...)
	case node.Kind == yaml.MappingNode:
		r.Fail(node, key, "must be text; put text with a colon in quotes")
	case node.Tag == containsTag || node.Tag == matchesTag:
		return r.expectText(node, key)
	}
	holds, want := contains(r.text(node, key))
	return func(got reflect.Value) []miss { return unless(holds(got.String()), node.Line, key, got, want) }
}
