package wasm

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/weirmq/weir/sdk"
)

// The short cuts in reading a guest's answer change nothing, and its limit holds.
func FuzzAnswer(f *testing.F) {
	const values = 20
	keep := &sdk.Interception{Outcome: sdk.Interception_KEEP}
	sample := &sdk.InterceptResponse{Results: []*sdk.Interception{keep, keep, {Replacement: &sdk.Message{UserProperties: []*sdk.Pair{{Name: "a"}}}}}}
	for _, e := range []encoding{protobufEncoding{}, jsonEncoding{}} {
		data, _ := e.marshal(sample, nil)
		f.Add(data)
	}
	same := func(a, b *sdk.Interception) bool { return reflect.DeepEqual(a, b) }
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, e := range []encoding{protobufEncoding{}, jsonEncoding{}} {
			var got, plain sdk.InterceptResponse
			err := e.unmarshal(data, &got, values)
			if e == (protobufEncoding{}) && !errors.Is(err, errTooManyValues) {
				if plainErr := plain.UnmarshalVT(data); (err == nil) != (plainErr == nil) || err == nil && !slices.EqualFunc(got.Results, plain.Results, same) {
					t.Errorf("got %v, %v, want %v, %v", got.Results, err, plain.Results, plainErr)
				}
			}
			count := len(got.Results)
			for _, result := range got.Results {
				count += len(result.GetReplacement().GetUserProperties())
			}
			if count > values {
				t.Errorf("%T lets %d values through", e, count)
			}
		}
	})
}
