package sdkjson

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/weirmq/weir/internal/testrig/fuzzing"
	"github.com/weirmq/weir/sdk"
)

func FuzzUnmarshal(f *testing.F) {
	samples := []Message{
		&sdk.AuthenticateResponse{Decision: sdk.Decision_ALLOW, State: []byte{0xfb}, Grant: &sdk.Grant{
			Publish: &sdk.TopicRules{Allow: []string{"a"}}, ExpiresUnixMs: -5, Limits: &sdk.RateLimits{BytesPerSecond: 1 << 63},
		}},
		&sdk.PublishRequest{Messages: []*sdk.Message{{Topic: "é", Retain: true, ExpirySeconds: new(uint32(0))}}},
		&sdk.MetricRequest{Kind: sdk.MetricRequest_GAUGE, Value: 1.5e300, Labels: map[string]string{"a": ""}},
		&sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_AUTHENTICATE, 77}},
	}
	for i, m := range samples {
		f.Add(uint8(i), must(Marshal(m)))
	}
	f.Fuzz(func(t *testing.T, kind uint8, data []byte) {
		normalize := func(data []byte) (string, error) {
			m := reflect.New(reflect.TypeOf(samples[int(kind)%len(samples)]).Elem()).Interface().(Message)
			if err := Unmarshal(data, m); err != nil {
				return "", err
			}
			return string(must(Marshal(m))), nil
		}
		if _, ok := fuzzing.RoundTrip(t, data, normalize, func(text string) []byte { return []byte(text) }); ok && !json.Valid(data) {
			t.Error("it is not JSON, and passes")
		}
	})
}
