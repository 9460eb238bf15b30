package sdkjson

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// enumValues is above every enum value in sdk.proto.
const enumValues = 256

// Unmarshal fills an empty message. It takes either spelling of a name, an enum
// by name or number, a number with or without quotes, and any kind of base64. An
// unknown field is an error, since a misspelt restriction would grant too much.
// An error names the field and never quotes a value, which may be a secret.
func Unmarshal(data []byte, m Message) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return fmt.Errorf("not JSON at byte %d", syntax.Offset)
		}
		return errors.New("not JSON: it ends too soon")
	}
	end := decoder.InputOffset()
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return fmt.Errorf("not JSON: there is more after byte %d", end)
	}
	return fill(reflect.ValueOf(m).Elem(), tree, "")
}

func mistake(path, format string, arguments ...any) error {
	if path != "" {
		path = strings.TrimPrefix(path, ".") + ": "
	}
	return errors.New(path + fmt.Sprintf(format, arguments...))
}

func fill(target reflect.Value, value any, path string) error {
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return fill(target.Elem(), value, path)
	case reflect.Struct, reflect.Map:
		object, ok := value.(map[string]any)
		if !ok {
			return mistake(path, "must be an object")
		}
		if target.Kind() == reflect.Map {
			return fillMap(target, object, path)
		}
		return fillMessage(target, object, path)
	case reflect.Slice:
		if target.Type().Elem().Kind() == reflect.Uint8 {
			return fillBytes(target, value, path)
		}
		return fillList(target, value, path)
	case reflect.String, reflect.Bool:
		if reflect.TypeOf(value) != target.Type() {
			return mistake(path, "must be a %v", target.Kind())
		}
		target.Set(reflect.ValueOf(value))
		return nil
	}
	if _, ok := target.Interface().(fmt.Stringer); ok {
		return fillEnum(target, value, path)
	}
	return fillNumber(target, value, path)
}

func fillMessage(target reflect.Value, object map[string]any, path string) error {
	fields := fieldsOf(target.Type())
	for _, key := range slices.Sorted(maps.Keys(object)) {
		i := slices.IndexFunc(fields, func(f field) bool { return key == f.name || key == f.protoName })
		if i < 0 {
			names := make([]string, len(fields))
			for i, f := range fields {
				names[i] = f.name
			}
			return mistake(path, "%s has no field %.50q; its fields are [%s]", target.Type().Name(), key, strings.Join(names, ", "))
		}
		if _, twice := object[fields[i].name]; twice && key != fields[i].name {
			return mistake(path, "%s and %s are the same field; remove one", key, fields[i].name)
		}
		if object[key] == nil {
			continue
		}
		if err := fill(target.Field(fields[i].index), object[key], path+"."+key); err != nil {
			return err
		}
	}
	return nil
}

func fillMap(target reflect.Value, object map[string]any, path string) error {
	target.Set(reflect.MakeMapWithSize(target.Type(), len(object)))
	for key, value := range object {
		entry := reflect.New(target.Type().Elem()).Elem()
		if err := fill(entry, value, fmt.Sprintf("%s[%.50q]", path, key)); err != nil {
			return err
		}
		target.SetMapIndex(reflect.ValueOf(key), entry)
	}
	return nil
}

func fillList(target reflect.Value, value any, path string) error {
	items, ok := value.([]any)
	if !ok {
		return mistake(path, "must be a list")
	}
	target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	for i, item := range items {
		if err := fill(target.Index(i), item, path+"["+strconv.Itoa(i)+"]"); err != nil {
			return err
		}
	}
	return nil
}

func fillBytes(target reflect.Value, value any, path string) error {
	text, ok := value.(string)
	encoding := base64.RawStdEncoding
	if strings.ContainsAny(text, "-_") {
		encoding = base64.RawURLEncoding
	}
	data, err := encoding.DecodeString(strings.TrimRight(text, "="))
	if !ok || err != nil {
		return mistake(path, "must be a string in base64")
	}
	target.SetBytes(data)
	return nil
}

func fillEnum(target reflect.Value, value any, path string) error {
	if _, ok := value.(json.Number); ok {
		return fillNumber(target, value, path)
	}
	var names []string
	for number := range enumValues {
		target.SetInt(int64(number))
		name := target.Interface().(fmt.Stringer).String()
		if value == name {
			return nil
		}
		if number > 0 && name != strconv.Itoa(number) {
			names = append(names, name)
		}
	}
	target.SetZero()
	return mistake(path, "must be one of %s", strings.Join(names, ", "))
}

func fillNumber(target reflect.Value, value any, path string) error {
	text, _ := value.(string)
	if number, ok := value.(json.Number); ok {
		text = number.String()
	}
	float, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return mistake(path, "must be a number")
	}
	if target.CanFloat() {
		target.SetFloat(float)
		return nil
	}
	// Languages that have only floats write 5 as 5.0, and a large number as 1e+12.
	if strings.ContainsAny(text, ".eE") && float == math.Trunc(float) {
		text = strconv.FormatFloat(float, 'f', 0, 64)
	}
	if number, err := strconv.ParseInt(text, 10, target.Type().Bits()); err == nil && target.CanInt() {
		target.SetInt(number)
		return nil
	}
	if number, err := strconv.ParseUint(text, 10, target.Type().Bits()); err == nil && target.CanUint() {
		target.SetUint(number)
		return nil
	}
	return mistake(path, "must be a whole number that fits the type %v", target.Kind())
}
