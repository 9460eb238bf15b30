package engine

import (
	"runtime/debug"
	"testing"
)

func TestRecoveryOverridesOnlyTheCollectorsDefault(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(defaultGCPercent))
	for _, c := range []struct {
		variable       string
		before, during int
	}{
		{"", defaultGCPercent, recoveryGCPercent},
		{"100", defaultGCPercent, defaultGCPercent},
		{"", 50, 50},
		{"", -1, -1},
	} {
		t.Setenv("GOGC", c.variable)
		debug.SetGCPercent(c.before)
		restore := collectRarely()
		during := debug.SetGCPercent(c.during)
		restore()
		if after := debug.SetGCPercent(defaultGCPercent); during != c.during || after != c.before {
			t.Errorf("GOGC=%q: %d became %d and then %d", c.variable, c.before, during, after)
		}
	}
}
