package blocklist

import (
	"reflect"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/control"
)

func FuzzStoredBlock(f *testing.F) {
	for kind, value := range map[control.BlockKind]string{control.BlockAddress: "::ffff:10.0.0.0/104", control.BlockClientIDPattern: "a*"} {
		change := Record(control.Block{Kind: kind, Value: value, Reason: "r", By: "b", Created: time.UnixMilli(1), Expires: time.UnixMilli(2)})
		f.Add(change.Key, change.Value)
	}
	f.Fuzz(func(t *testing.T, key string, value []byte) {
		first, err := Parse(key, value)
		if err != nil {
			return
		}
		change := Record(first)
		second, err := Parse(change.Key, change.Value)
		if err != nil || !reflect.DeepEqual(Record(second), change) || second.Value != first.Value {
			t.Errorf("%+v became %+v, %v", first, second, err)
		}
	})
}
