package extension

import (
	"context"
	"testing"

	"github.com/weirmq/weir/internal/testrig/compat"
	"github.com/weirmq/weir/sdk"
)

// sampler takes each setting for a sample of its encoding.
type sampler struct {
	Broker
	t *testing.T
}

func (s sampler) WriteSetting(_ context.Context, key string, value []byte) error {
	compat.Encoding(s.t, "setting "+key, value)
	return nil
}

func TestPromisedEncodings(t *testing.T) {
	h := &host{record: &record{name: "extension"}, broker: sampler{t: t}}
	if _, err := h.Put(t.Context(), &sdk.PutRequest{Space: sdk.Space_REPLICATED, Entry: &sdk.Entry{Key: "key", Value: []byte("value")}}); err != nil {
		t.Fatal(err)
	}
}
