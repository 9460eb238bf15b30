package wasm

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/weirmq/weir/internal/sdkjson"
	"github.com/weirmq/weir/plugins/host/internal/remote"
	"github.com/weirmq/weir/sdk"
)

// encoding is how messages look in a guest's memory.
type encoding interface {
	// marshal may overwrite buffer, which may be nil, to return it.
	marshal(m remote.Message, buffer []byte) ([]byte, error)
	// unmarshal keeps nothing of data. It refuses more than the given count of
	// values, since an empty one takes two bytes there and hundreds here.
	unmarshal(data []byte, m remote.Message, values int) error
}

var errTooManyValues = errors.New("it has too many values")

type protobufEncoding struct{}

func (protobufEncoding) marshal(m remote.Message, buffer []byte) ([]byte, error) {
	if request, ok := m.(*sdk.InterceptRequest); ok {
		return appendMessages(buffer[:0], request.Messages)
	}
	size := m.SizeVT()
	buffer = slices.Grow(buffer[:0], size)[:size]
	_, err := m.MarshalToSizedBufferVT(buffer)
	return buffer, err
}

func (protobufEncoding) unmarshal(data []byte, m remote.Message, values int) error {
	if len(data) > values && countFields(data, reflect.TypeOf(m).Elem()) > values {
		return errTooManyValues
	}
	if response, ok := m.(*sdk.InterceptResponse); ok {
		response.Results, data = cutKept(data)
	}
	return m.UnmarshalVT(data)
}

// countFields counts those of nested messages too. What is malformed counts as a
// field for each byte.
func countFields(data []byte, message reflect.Type) (count int) {
	for len(data) > 0 {
		number, kind, length := protowire.ConsumeField(data)
		if length < 0 {
			return count + len(data)
		}
		if nested := nestedMessages(message)[number]; nested != nil && kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(data)
			contents, _ := protowire.ConsumeBytes(data[tag:])
			count += countFields(contents, nested)
		}
		data = data[length:]
		count++
	}
	return count
}

var knownNested sync.Map // of reflect.Type to the result of nestedMessages

func nestedMessages(message reflect.Type) map[protowire.Number]reflect.Type {
	if known, ok := knownNested.Load(message); ok {
		return known.(map[protowire.Number]reflect.Type)
	}
	nested := map[protowire.Number]reflect.Type{}
	for field := range message.Fields() {
		inner := field.Type
		for inner.Kind() == reflect.Slice || inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		if inner.Kind() == reflect.Struct {
			number, _ := strconv.Atoi(strings.Split(field.Tag.Get("protobuf"), ",")[1])
			nested[protowire.Number(number)] = inner
		}
	}
	knownNested.Store(message, nested)
	return nested
}

type jsonEncoding struct{}

func (jsonEncoding) marshal(m remote.Message, _ []byte) ([]byte, error) { return sdkjson.Marshal(m) }

func (jsonEncoding) unmarshal(data []byte, m remote.Message, values int) error {
	if len(data) == 0 {
		return nil
	}
	inText := false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			inText = !inText
		case !inText && (c == ',' || c == '{' || c == '['):
			values--
		}
	}
	if values < 0 {
		return errTooManyValues
	}
	return sdkjson.Unmarshal(data, m)
}
