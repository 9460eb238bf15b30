package plugintest

import (
	"encoding/base64"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/weirmq/weir/internal/config"
	"github.com/weirmq/weir/sdk"
)

const (
	binaryTag = "!!binary"
	// mostEnumValues is more than any enum that a test can name has.
	mostEnumValues = 64
)

var pairs = reflect.TypeFor[[]*sdk.Pair]()

func isText(t reflect.Type) bool { return t.Kind() == reflect.String || t == reflect.TypeFor[[]byte]() }

// read returns a node as a message of the sdk, or as a part of one.
func read[T any](r reader, node *yaml.Node, key string) (value T) {
	r.fill(node, reflect.ValueOf(&value).Elem(), key)
	return value
}

func (r reader) fill(node *yaml.Node, target reflect.Value, key string) {
	t := target.Type()
	switch {
	case config.IsNull(node):
	case isText(t):
		target.Set(reflect.ValueOf(r.text(node, key)).Convert(t))
	case t.Kind() == reflect.Pointer:
		target.Set(reflect.New(t.Elem()))
		r.fill(node, target.Elem(), key)
	case t.Kind() == reflect.Struct:
		for name, value := range r.Entries(node, key) {
			if field, ok := r.field(t, name, key); ok {
				r.fill(value, target.Field(field.index), key+"."+field.name)
			}
		}
	case t.Kind() == reflect.Map:
		target.Set(reflect.MakeMap(t))
		for name, value := range r.Entries(node, key) {
			item := reflect.New(t.Elem()).Elem()
			r.fill(value, item, key+"."+name.Value)
			target.SetMapIndex(reflect.ValueOf(name.Value), item)
		}
	case t == pairs && node.Kind == yaml.MappingNode:
		for name, value := range r.Entries(node, key) {
			target.Set(reflect.Append(target, reflect.ValueOf(&sdk.Pair{Name: name.Value, Value: r.text(value, key+"."+name.Value)})))
		}
	case t.Kind() == reflect.Slice:
		for i, child := range r.items(node, key) {
			item := reflect.New(t.Elem()).Elem()
			if item.Kind() == reflect.Pointer {
				item.Set(reflect.New(t.Elem().Elem()))
			}
			r.fill(child, item, fmt.Sprintf("%s[%d]", key, i))
			target.Set(reflect.Append(target, item))
		}
	default:
		if want := setScalar(target, node.Value); want != "" {
			r.Fail(node, key, "must be %s", want)
		}
	}
}

// text takes a value as it was written, !!binary as base64, and keys or a list as JSON.
func (r reader) text(node *yaml.Node, key string) string {
	switch {
	case node.Kind != yaml.ScalarNode:
		text, _ := r.JSON(node, key)
		return text
	case node.Tag == binaryTag:
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(node.Value), ""))
		if err != nil {
			r.Fail(node, key, "is not base64, which %s needs", binaryTag)
		}
		return string(data)
	case node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!"):
		r.Fail(node, key, "the tag %s cannot be used here; put text that starts with ! in quotes", node.Tag)
	case node.Style == 0 && strings.IndexAny(node.Value, "“”„‘’") == 0:
		r.Fail(node, key, `starts with a curly quote, which YAML takes as text; use straight ones (")`)
	case config.IsNull(node):
		return ""
	}
	return node.Value
}

// setScalar returns what text should have been, or "" once it is set.
func setScalar(target reflect.Value, text string) (want string) {
	if _, isEnum := target.Interface().(fmt.Stringer); isEnum {
		return setEnum(target, text)
	}
	switch {
	case target.Kind() == reflect.Bool:
		if target.SetBool(strings.EqualFold(text, "true")); !target.Bool() && !strings.EqualFold(text, "false") {
			return "true or false"
		}
	case target.CanInt():
		number, err := strconv.ParseInt(text, 10, target.Type().Bits())
		if target.SetInt(number); err != nil {
			return "a whole number"
		}
	default:
		number, err := strconv.ParseUint(text, 10, target.Type().Bits())
		if target.SetUint(number); err != nil {
			return fmt.Sprintf("a whole number from 0 up that fits in %d bits", target.Type().Bits())
		}
	}
	return ""
}

func setEnum(target reflect.Value, text string) (want string) {
	var names []string
	for number := range mostEnumValues {
		target.SetInt(int64(number))
		name := fmt.Sprint(target.Interface())
		if name == strconv.Itoa(number) {
			continue
		}
		if strings.EqualFold(name, text) {
			return ""
		}
		names = append(names, name)
	}
	return "one of " + strings.Join(names[1:], ", ")
}

// field is one of a message's, by its name in sdk.proto.
type field struct {
	index int
	name  string
}

func fieldsOf(message reflect.Type) (fields []field) {
	for f := range message.Fields() {
		for option := range strings.SplitSeq(f.Tag.Get("protobuf"), ",") {
			if name, ok := strings.CutPrefix(option, "name="); ok {
				fields = append(fields, field{f.Index[0], name})
			}
		}
	}
	return fields
}

// field also knows a name in lowerCamelCase, as protobuf's JSON form has it.
func (r reader) field(message reflect.Type, name *yaml.Node, key string) (field, bool) {
	var known []string
	for _, f := range fieldsOf(message) {
		if name.Value == f.name || strings.EqualFold(name.Value, message.Field(f.index).Name) {
			return f, true
		}
		known = append(known, f.name)
	}
	r.Unknown(name, key, known)
	return field{}, false
}
