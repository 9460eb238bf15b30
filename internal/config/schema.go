package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// shape is what may stand at one key, read from a field of Config.
type shape struct {
	reflect.Type
	oneOf []string
	// pattern is the key with * for names and [] for list items.
	pattern keyPath
}

var (
	root       = shape{Type: reflect.TypeFor[Config]()}
	opaqueType = reflect.TypeFor[Opaque]()
)

// keys lists a section's keys in order.
func (s shape) keys() []string {
	var keys []string
	for field := range s.Fields() {
		if key := keyOf(field); key != "" {
			keys = append(keys, key)
		}
	}
	return keys
}

func keyOf(field reflect.StructField) string {
	key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
	return strings.Trim(key, "-")
}

// at returns the shape under one of a section's keys, or any name in a map.
func (s shape) at(key string) (shape, bool) {
	if s.Kind() == reflect.Map {
		return shape{Type: s.Elem(), pattern: s.pattern.child("*")}, true
	}
	for field := range s.Fields() {
		if key != "" && keyOf(field) == key {
			if field.Type.Kind() == reflect.Pointer {
				field.Type = field.Type.Elem()
			}
			return shape{field.Type, strings.Fields(field.Tag.Get("oneof")), s.pattern.child(key)}, true
		}
	}
	return shape{}, false
}

func (s shape) item() shape { return shape{s.Elem(), s.oneOf, s.pattern.child("[]")} }

// nests reports whether there are keys below s.
func (s shape) nests() bool { return s.Kind() == reflect.Struct || s.Kind() == reflect.Map }

// all lists every shape below s, each section before what it holds.
func (s shape) all() []shape {
	var children []shape
	switch {
	case s.Kind() == reflect.Struct:
		for _, key := range s.keys() {
			child, _ := s.at(key)
			children = append(children, child)
		}
	case s.Kind() == reflect.Map && s.Type != opaqueType:
		child, _ := s.at("")
		children = append(children, child)
	case s.Kind() == reflect.Slice && s.item().nests():
		children = append(children, s.item())
	}
	var all []shape
	for _, child := range children {
		all = append(append(all, child), child.all()...)
	}
	return all
}

// name is the key as the manual writes it.
func (s shape) name() string {
	return strings.NewReplacer("*", "NAME", ".[]", "[]").Replace(s.pattern.String())
}

// unknown explains a key that the section s does not have.
func (s shape) unknown(key string) error {
	if first, rest, dotted := strings.Cut(key, "."); dotted && slices.Contains(s.keys(), first) {
		return fmt.Errorf("unknown key; nest the levels instead of joining them, like %s: {%s: ...}", first, rest)
	}
	message := fmt.Sprintf("unknown key; the nearest known one is %q", nearest(key, s.keys()))
	var homes []string
	for _, other := range root.all() {
		if other.pattern[len(other.pattern)-1] == key && other.pattern[0] != integrationsKey {
			homes = append(homes, other.name())
		}
	}
	if len(homes) > 0 {
		message += ", or check the indentation if you meant " + strings.Join(homes, " or ")
	}
	return errors.New(message)
}

// nearest returns the known word most like word. One that contains it, or the
// other way round, wins, so that max_packet_size finds packet_size.
func nearest(word string, known []string) string {
	plain := strings.NewReplacer("_", "", "-", "", " ", "")
	word = plain.Replace(strings.ToLower(word))
	if slices.Contains([]string{"port", "host", "bind", "listen"}, word) && slices.Contains(known, "address") {
		return "address"
	}
	distance := func(candidate string) int {
		candidate = plain.Replace(candidate)
		edits := levenshtein.ComputeDistance(word, candidate)
		if strings.Contains(word, candidate) || strings.Contains(candidate, word) {
			return edits
		}
		return 3 * edits
	}
	return slices.MinFunc(known, func(a, b string) int { return distance(a) - distance(b) })
}
