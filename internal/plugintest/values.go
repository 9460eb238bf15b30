package plugintest

import (
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// longestShown keeps a large payload from hiding the rest of a report.
const longestShown = 1000

func shorten(text string) string {
	if len(text) <= longestShown {
		return text
	}
	return fmt.Sprintf("%s... (%d bytes more)", strings.ToValidUTF8(text[:longestShown], ""), len(text)-longestShown)
}

// quote spares JSON a backslash before each of its quotes.
func quote(text string) string {
	if strings.Contains(text, `"`) && !strings.Contains(text, "'") && strconv.CanBackquote(text) {
		return "'" + text + "'"
	}
	return strconv.Quote(text)
}

func textOf(v reflect.Value) string { return v.Convert(reflect.TypeFor[string]()).String() }

func isEmpty(v reflect.Value) bool {
	if v.Kind() == reflect.Slice || v.Kind() == reflect.Map {
		return v.Len() == 0
	}
	return v.IsZero()
}

// render writes a message, or a part of one, as a test would.
func render(v reflect.Value) string {
	var parts []string
	switch {
	case isText(v.Type()):
		return quote(textOf(v))
	case v.Kind() == reflect.Pointer && v.IsNil():
		return "none"
	case v.Kind() == reflect.Pointer:
		return render(v.Elem())
	case v.Kind() == reflect.Slice:
		for _, item := range v.Seq2() {
			parts = append(parts, render(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case v.Kind() == reflect.Map:
		for name, item := range v.Seq2() {
			parts = append(parts, name.String()+": "+render(item))
		}
		slices.Sort(parts)
	case v.Kind() == reflect.Struct:
		for _, f := range fieldsOf(v.Type()) {
			if value := v.Field(f.index); !isEmpty(value) {
				parts = append(parts, f.name+": "+render(value))
			}
		}
	default:
		return fmt.Sprint(v.Interface())
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// renderNode writes what a test says on one line.
func renderNode(node *yaml.Node) string {
	var parts []string
	switch node.Kind {
	case yaml.SequenceNode:
		for _, item := range node.Content {
			parts = append(parts, renderNode(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			parts = append(parts, pair[0].Value+": "+renderNode(pair[1]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return node.Value
}

// jsonCovers reports whether got is JSON that has all that want has.
func jsonCovers(got, want string) bool {
	parse := func(text string) (value any) {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&value) // it is valid
		return value
	}
	return json.Valid([]byte(got)) && covers(parse(got), parse(want))
}

func covers(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		section, ok := got.(map[string]any)
		for name, value := range want {
			ok = ok && covers(section[name], value)
		}
		return ok
	case []any:
		items, ok := got.([]any)
		return ok && slices.EqualFunc(items, want, covers)
	case json.Number:
		number, _ := got.(json.Number)
		a, okA := new(big.Rat).SetString(string(number))
		b, okB := new(big.Rat).SetString(string(want))
		return okA && okB && a.Cmp(b) == 0
	}
	return got == want
}
