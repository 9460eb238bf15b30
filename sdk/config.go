package sdk

import (
	"cmp"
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
	"time"
)

// DecodeConfig reads an InitRequest's Config into a struct with json tags, and
// leaves the fields that it does not name as they are. An error names the key,
// and never quotes a value, which may be a secret.
//
// It is stricter than encoding/json about keys: an unknown one is an error. It
// is more lenient about values, because they come from YAML and from variables:
// the password 1234 fills a string, "8" a number, one value a list, and "1m30s"
// a time.Duration.
func DecodeConfig(config string, into any) error {
	decoder := json.NewDecoder(strings.NewReader(cmp.Or(config, "{}")))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); err != nil {
		return fmt.Errorf("config: not JSON: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("config: not JSON: more follows its end")
	}
	target := reflect.ValueOf(into)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return fmt.Errorf("config: cannot decode into %T; pass a pointer", into)
	}
	return fill(target.Elem(), tree, "config")
}

func fill(target reflect.Value, value any, key string) error {
	if value == nil {
		return nil
	}
	if custom, ok := target.Addr().Interface().(json.Unmarshaler); ok {
		data, _ := json.Marshal(value) // it came from JSON
		if err := custom.UnmarshalJSON(data); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
		return nil
	}
	switch target.Kind() {
	case reflect.Pointer:
		if target.IsNil() {
			target.Set(reflect.New(target.Type().Elem()))
		}
		return fill(target.Elem(), value, key)
	case reflect.Interface:
		target.Set(reflect.ValueOf(value))
		return nil
	case reflect.Struct, reflect.Map:
		return fillSection(target, value, key)
	case reflect.Slice:
		items, isList := value.([]any)
		if !isList {
			items = []any{value}
		}
		target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
		for i, item := range items {
			if item == nil && target.Index(i).Kind() != reflect.Interface {
				return fmt.Errorf("%s[%d]: has no value; give one, or remove the item", key, i)
			}
			if err := fill(target.Index(i), item, fmt.Sprintf("%s[%d]", key, i)); err != nil {
				return err
			}
		}
		return nil
	}
	switch value.(type) {
	case map[string]any, []any:
		return fmt.Errorf("%s: takes one value, not a list or a section; if the value starts with [ or {, put it in quotes", key)
	}
	if want := setScalar(target, fmt.Sprint(value)); want != "" {
		return fmt.Errorf("%s: must be %s", key, want)
	}
	return nil
}

func fillSection(target reflect.Value, value any, key string) error {
	section, ok := value.(map[string]any)
	if !ok {
		return fmt.Errorf("%s: must hold keys, not a value or a list", key)
	}
	if target.Kind() == reflect.Map && target.IsNil() {
		target.Set(reflect.MakeMap(target.Type()))
	}
	fields := fieldsOf(target)
	for _, name := range slices.Sorted(maps.Keys(section)) {
		field, known := fields[name]
		if target.Kind() == reflect.Map {
			field = reflect.New(target.Type().Elem()).Elem()
		} else if !known {
			return fmt.Errorf("%s: unknown key %q; the keys here are: %s", key, name, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
		}
		if err := fill(field, section[name], key+"."+name); err != nil {
			return err
		}
		if target.Kind() == reflect.Map {
			target.SetMapIndex(reflect.ValueOf(name).Convert(target.Type().Key()), field)
		}
	}
	return nil
}

// fieldsOf returns a struct's fields by key, with those of embedded structs.
func fieldsOf(target reflect.Value) map[string]reflect.Value {
	if target.Kind() != reflect.Struct {
		return nil
	}
	fields := map[string]reflect.Value{}
	for i := range target.NumField() {
		field := target.Type().Field(i)
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "":
			maps.Copy(fields, fieldsOf(target.Field(i)))
		case field.IsExported() && name != "-":
			fields[cmp.Or(name, strings.ToLower(field.Name))] = target.Field(i)
		}
	}
	return fields
}

// setScalar returns what text should have been, or "" once it is set.
func setScalar(target reflect.Value, text string) (want string) {
	switch {
	case target.Kind() == reflect.String:
		target.SetString(text)
	case target.Kind() == reflect.Bool:
		on, known := switches[strings.ToLower(strings.TrimSpace(text))]
		if !known {
			return "true or false"
		}
		target.SetBool(on)
	case target.Type() == reflect.TypeFor[time.Duration]():
		duration, err := parseDuration(strings.TrimSpace(text))
		if err != nil || duration < 0 {
			return "a duration with its unit, like 500ms, 10s, 5m, 1h or 7d"
		}
		target.SetInt(int64(duration))
	default:
		return setNumber(target, strings.ReplaceAll(strings.TrimSpace(text), "_", ""))
	}
	return ""
}

var switches = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func parseDuration(text string) (time.Duration, error) {
	if days, ok := strings.CutSuffix(text, "d"); ok {
		count, err := strconv.ParseUint(days, 10, 16)
		return time.Duration(count) * 24 * time.Hour, err
	}
	return time.ParseDuration(text)
}

func setNumber(target reflect.Value, text string) (want string) {
	switch {
	case target.CanInt():
		number, err := strconv.ParseInt(text, 10, target.Type().Bits())
		if err != nil {
			return fmt.Sprintf("a whole number that fits in %d bits", target.Type().Bits())
		}
		target.SetInt(number)
	case target.CanUint():
		number, err := strconv.ParseUint(text, 10, target.Type().Bits())
		if err != nil {
			return fmt.Sprintf("a whole number from 0 up that fits in %d bits", target.Type().Bits())
		}
		target.SetUint(number)
	case target.CanFloat():
		number, err := strconv.ParseFloat(text, target.Type().Bits())
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return "a number"
		}
		target.SetFloat(number)
	default:
		return fmt.Sprintf("left out: a %v cannot be configured", target.Type())
	}
	return ""
}
