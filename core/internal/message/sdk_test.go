package message

import (
	"reflect"
	"testing"

	"github.com/weirmq/weir/core/codec"
)

func TestViewsKeepNothingOfTheBatchBefore(t *testing.T) {
	var views Views
	full := &Message{Topic: []byte("a"), Payload: []byte("long"), HasExpiry: true, Properties: codec.Properties(nil).AddUser("k", "v")}
	views.Of([]*Message{full, full})
	plain := []*Message{{Topic: []byte("b"), Payload: []byte("x")}}
	if got, want := views.Of(plain), ToSDK(plain); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got[0], want[0])
	}
}
