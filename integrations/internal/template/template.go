// Package template fills placeholders such as {client_id} and {topic[1]} in
// URLs, headers, topics and keys. Each place brings its own rule for keeping a
// value from being read as anything but text.
package template

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Fields are the placeholders that a T can fill.
type Fields[T any] struct {
	// Plain are written {name}.
	Plain map[string]func(T) string
	// Keyed are written {name.KEY}.
	Keyed map[string]func(item T, key string) string
}

// Template is text with placeholders.
type Template[T any] struct {
	holes []hole[T]
	tail  string
}

// hole is a placeholder with the literal text before it.
type hole[T any] struct {
	before, name, fallback string
	value                  func(T) string
}

var (
	// A brace that no letter follows is literal, as in JSON.
	opening     = regexp.MustCompile(`\{[A-Za-z]`)
	placeholder = regexp.MustCompile(`^\{([A-Za-z_]{1,20})(?:\.([^{}|\[\]]+))?(?:\[(-?\d{1,4})(:?)\])?(?:\|([^{}]*))?\}`)
)

// Parse reads a template. An error starts with key, and repeats no literal text,
// which may be a secret.
func (f Fields[T]) Parse(key, text string) (*Template[T], error) {
	t := &Template[T]{}
	for {
		found := opening.FindStringIndex(text)
		if found == nil {
			t.tail = text
			return t, nil
		}
		before, parts := text[:found[0]], placeholder.FindStringSubmatch(text[found[0]:])
		if parts == nil || strings.HasSuffix(before, "{") {
			return nil, fmt.Errorf("%s: placeholder %d is malformed; write it in single braces, like {topic}, {topic[1]}, {topic[1:]} or {topic|fallback}", key, len(t.holes)+1)
		}
		value, err := f.lookUp(parts[1], parts[2])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		if parts[3] != "" {
			index, _ := strconv.Atoi(parts[3]) // the pattern lets only a number through
			whole, onward := value, parts[4] != ""
			value = func(item T) string { return levels(whole(item), index, onward) }
		}
		name, _, _ := strings.Cut(strings.Trim(parts[0], "{}"), "|")
		t.holes = append(t.holes, hole[T]{before, name, parts[5], value})
		text = text[found[0]+len(parts[0]):]
	}
}

func (f Fields[T]) lookUp(name, key string) (func(T) string, error) {
	if plain := f.Plain[name]; plain != nil && key == "" {
		return plain, nil
	}
	if keyed := f.Keyed[name]; keyed != nil && key != "" {
		return func(item T) string { return keyed(item, key) }, nil
	}
	known := slices.Sorted(maps.Keys(f.Plain))
	for _, name := range slices.Sorted(maps.Keys(f.Keyed)) {
		known = append(known, name+".NAME")
	}
	if key != "" {
		name += "." + key
	}
	return nil, fmt.Errorf("unknown placeholder {%s}; the placeholders here are: %s", name, strings.Join(known, ", "))
}

// levels returns a level of text, or it and all that follow. -1 is the last.
func levels(text string, index int, onward bool) string {
	all := strings.Split(text, "/")
	if index < 0 {
		index += len(all)
	}
	switch {
	case index < 0 || index >= len(all):
		return ""
	case onward:
		return strings.Join(all[index:], "/")
	}
	return all[index]
}

// Fixed reports whether the template has no placeholder.
func (t *Template[T]) Fixed() bool { return len(t.holes) == 0 }

// Prefix returns the text before the first placeholder.
func (t *Template[T]) Prefix() string {
	if t.Fixed() {
		return t.tail
	}
	return t.holes[0].before
}

// Rule returns the form that a value takes in some place, or why it has none.
// last says that the value ends the template.
type Rule func(value string, last bool) (string, error)

// Verbatim is the Rule of a place where any bytes are only data.
func Verbatim(value string, _ bool) (string, error) { return value, nil }

// ErrEmpty is for a Rule to return where a value is needed.
var ErrEmpty = errors.New("is empty; give it a fallback, as in {username|none}")

// Render fills the template from item.
func (t *Template[T]) Render(item T, rule Rule) (string, error) {
	text := ""
	for i, h := range t.holes {
		value := h.value(item)
		if value == "" {
			value = h.fallback
		}
		value, err := rule(value, i == len(t.holes)-1 && t.tail == "")
		if err != nil {
			return "", fmt.Errorf("{%s} %w", h.name, err)
		}
		text += h.before + value
	}
	return text + t.tail, nil
}

// TopicLevel is the Rule of an MQTT topic. Only the value that ends the topic
// may have several levels, so that none can move what comes after it.
func TopicLevel(value string, last bool) (string, error) {
	switch {
	case value == "":
		return "", ErrEmpty
	case strings.ContainsAny(value, "+#\x00") || strings.ToValidUTF8(value, "") != value:
		return "", errors.New("holds +, # or bytes that are not text, which a topic cannot")
	case !last && strings.Contains(value, "/"):
		return "", errors.New("holds a /, which only the placeholder that ends the topic may")
	}
	return value, nil
}
