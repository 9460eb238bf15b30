package observe

import (
	"testing"

	"github.com/weirmq/weir/internal/testrig/fuzzing"
)

func FuzzSamples(f *testing.F) {
	f.Add(Samples{{Start: 1, End: 2, Figures: [figureCount]int64{3, -4}}, {End: 1 << 40}}.Encode())
	f.Fuzz(func(t *testing.T, data []byte) { fuzzing.RoundTrip(t, data, decodeSamples, Samples.Encode) })
}
