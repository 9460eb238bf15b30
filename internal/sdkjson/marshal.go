// Package sdkjson writes and reads the messages of package sdk in protobuf's JSON
// form. It goes by their struct tags, so that the sdk, which every Go guest
// compiles, needs neither descriptors nor JSON code.
package sdkjson

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Message is a pointer to any message of package sdk.
type Message interface{ SizeVT() int }

type field struct {
	index int
	// name is in lowerCamelCase, and protoName as in sdk.proto.
	name, protoName string
}

var knownFields sync.Map // of reflect.Type to []field

func fieldsOf(message reflect.Type) []field {
	if known, ok := knownFields.Load(message); ok {
		return known.([]field)
	}
	var fields []field
	for f := range message.Fields() {
		if _, rest, ok := strings.Cut(f.Tag.Get("protobuf"), ",name="); ok {
			protoName, _, _ := strings.Cut(rest, ",")
			name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
			fields = append(fields, field{f.Index[0], name, protoName})
		}
	}
	knownFields.Store(message, fields)
	return fields
}

// Marshal writes names in lowerCamelCase, bytes in base64, enums by name and
// 64-bit integers as strings, and leaves out fields that have their default.
func Marshal(m Message) ([]byte, error) {
	w := &writer{}
	w.texts = json.NewEncoder(w)
	w.texts.SetEscapeHTML(false)
	w.value(reflect.ValueOf(m))
	return w.Bytes(), w.err
}

type writer struct {
	bytes.Buffer
	texts *json.Encoder
	err   error
}

func (w *writer) value(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if v.IsNil() {
			v = reflect.New(v.Type().Elem())
		}
		w.value(v.Elem())
	case reflect.Struct:
		w.message(v)
	case reflect.Map:
		w.dictionary(v)
	case reflect.Slice:
		w.list(v)
	case reflect.String:
		w.text(v.String())
	case reflect.Bool:
		w.WriteString(strconv.FormatBool(v.Bool()))
	case reflect.Int32:
		number := strconv.FormatInt(v.Int(), 10)
		if enum, ok := v.Interface().(fmt.Stringer); ok && enum.String() != number {
			w.text(enum.String())
		} else {
			w.WriteString(number)
		}
	case reflect.Uint32:
		w.WriteString(strconv.FormatUint(v.Uint(), 10))
	case reflect.Int64:
		w.text(strconv.FormatInt(v.Int(), 10))
	case reflect.Uint64:
		w.text(strconv.FormatUint(v.Uint(), 10))
	case reflect.Float64:
		w.float(v.Float())
	default:
		w.err = fmt.Errorf("a %v has no JSON form", v.Kind())
	}
}

func (w *writer) message(v reflect.Value) {
	w.WriteByte('{')
	separator := ""
	for _, f := range fieldsOf(v.Type()) {
		value := v.Field(f.index)
		if kind := value.Kind(); value.IsZero() || (kind == reflect.Slice || kind == reflect.Map) && value.Len() == 0 {
			continue
		}
		w.WriteString(separator + `"` + f.name + `":`)
		w.value(value)
		separator = ","
	}
	w.WriteByte('}')
}

func (w *writer) dictionary(v reflect.Value) {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	w.WriteByte('{')
	for i, key := range keys {
		if i > 0 {
			w.WriteByte(',')
		}
		w.text(key.String())
		w.WriteByte(':')
		w.value(v.MapIndex(key))
	}
	w.WriteByte('}')
}

func (w *writer) list(v reflect.Value) {
	if v.Type().Elem().Kind() == reflect.Uint8 {
		w.WriteByte('"')
		w.Write(base64.StdEncoding.AppendEncode(w.AvailableBuffer(), v.Bytes()))
		w.WriteByte('"')
		return
	}
	w.WriteByte('[')
	for i := range v.Len() {
		if i > 0 {
			w.WriteByte(',')
		}
		w.value(v.Index(i))
	}
	w.WriteByte(']')
}

func (w *writer) text(text string) {
	_ = w.texts.Encode(text) // a string into a buffer cannot fail
	w.Truncate(w.Len() - len("\n"))
}

func (w *writer) float(number float64) {
	switch {
	case math.IsNaN(number):
		w.text("NaN")
	case math.IsInf(number, 1):
		w.text("Infinity")
	case math.IsInf(number, -1):
		w.text("-Infinity")
	default:
		w.WriteString(strconv.FormatFloat(number, 'g', -1, 64))
	}
}
