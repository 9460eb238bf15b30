package sdk_test

import (
	"encoding/binary"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/weirmq/weir/sdk"
)

func FuzzDecodeText(f *testing.F) {
	f.Add([]byte("\ufeffa\r\n\ufeffé😀\r"))
	f.Add([]byte("\xff\xfea\x00\n\x00\x3d\xd8\x00\xde"))
	f.Fuzz(func(t *testing.T, data []byte) {
		text, err := sdk.DecodeText(data)
		if err != nil {
			return
		}
		windows := "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
		var little, big []byte
		for _, unit := range utf16.Encode([]rune(windows)) {
			little, big = binary.LittleEndian.AppendUint16(little, unit), binary.BigEndian.AppendUint16(big, unit)
		}
		for _, saved := range [][]byte{[]byte(text), []byte(windows), little, big} {
			if again, err := sdk.DecodeText(saved); again != text || err != nil {
				t.Errorf("%q, saved as %q, reads as %q, %v", text, saved, again, err)
			}
		}
	})
}

func FuzzDecodeConfig(f *testing.F) {
	type inner struct{ Name string }
	type settings struct {
		Users  map[string]string
		Rules  []*inner
		Wait   time.Duration
		Count  uint8
		Ratio  float64
		Verify *bool
		Free   any
	}
	f.Add(`{"users": {"a": 1}, "rules": [{"name": "n"}], "wait": "7d", "count": "1_0", "ratio": 0.5, "verify": "No", "free": [null]}`)
	f.Fuzz(func(t *testing.T, config string) {
		var s settings
		if sdk.DecodeConfig(config, &s) != nil {
			return
		}
		if _, err := json.Marshal(s); err != nil || config != "" && !json.Valid([]byte(config)) || slices.Contains(s.Rules, nil) || s.Wait < 0 {
			t.Errorf("it gives %+v, %v", s, err)
		}
	})
}

func TestConfigRefusesANumberThatIsNone(t *testing.T) {
	for _, config := range []string{`"NaN"`, `"-Inf"`} {
		if err := sdk.DecodeConfig(config, new(float64)); err == nil {
			t.Errorf("%s passes", config)
		}
	}
}
