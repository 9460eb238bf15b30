package native

import (
	"reflect"
	"testing"
)

func FuzzBatch(f *testing.F) {
	batch, _ := encodeBatch([]frame{{kind: kindRequest, id: 300, call: 2, timeoutMs: 5, logLevel: -4, body: []byte("body")}, {kind: kindPing}})
	f.Add(batch)
	decode := func(batch []byte) (frames []frame, err error) {
		for f, err := range decodeBatch(batch) {
			if err != nil {
				return nil, err
			}
			f.body = append([]byte{}, f.body...) // an empty one is the same as none
			frames = append(frames, f)
		}
		return frames, nil
	}
	f.Fuzz(func(t *testing.T, batch []byte) {
		first, err := decode(batch)
		if err != nil {
			return
		}
		encoded, rest := encodeBatch(first)
		if second, err := decode(encoded); err != nil || !reflect.DeepEqual(append(second, rest...), first) {
			t.Errorf("%+v became %+v, %v", first, second, err)
		}
	})
}
