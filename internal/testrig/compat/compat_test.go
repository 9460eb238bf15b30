package compat

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// verdict keeps the errors of a check that is meant to fail.
type verdict struct {
	testing.TB
	errors string
}

func (v *verdict) Errorf(format string, args ...any) { v.errors += fmt.Sprintf(format, args...) }

func expect(t *testing.T, what, got, want string) {
	t.Helper()
	if (got == "") != (want == "") || !strings.Contains(got, want) {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestAListingMayOnlyGrowAlsoWhenItIsRecorded(t *testing.T) {
	released := Listing{"a", "a needs length <= 10", "a needs length >= 2", "a needs x", "b"}
	for text, want := range map[string]string{
		strings.Join(released, ","): "",
		"a,b,c,c needs y":           "",
		"a,b,a needs length <= 11":  "",
		"a,b,a needs length >= 1":   "",
		"a":                         "is gone or has changed: b",
		"a,b,b needs x":             "asks more than before: b needs x",
		"a,b,a needs length <= 9":   "asks more",
		"a,b,a needs length >= 3":   "asks more",
	} {
		for _, recording := range []bool{false, true} {
			file, v, now := filepath.Join(t.TempDir(), "listing"), &verdict{TB: t}, Listing(strings.Split(text, ","))
			released.checkFile(t, file, true)
			now.checkFile(v, file, recording)
			expect(t, text, v.errors, want)
			if !recording || want != "" {
				now = released
			}
			if got := readLines(t, file); !slices.Equal(got, slices.Sorted(slices.Values(now))) {
				t.Errorf("%s, recording %v: the file has %q", text, recording, got)
			}
		}
	}
	v := &verdict{TB: t}
	released.checkFile(v, filepath.Join(t.TempDir(), "missing"), false)
	expect(t, "no file", v.errors, "promises nothing")
}

func TestAnEncodingIsRecordedOnceAndNeverChanges(t *testing.T) {
	file := filepath.Join(t.TempDir(), "encodings")
	for i, step := range []struct {
		sample    string
		recording bool
		want      string
	}{
		{"\x01\xff", false, "has no sample"},
		{"\x01\xff", true, ""},
		{"\x01\xff\x00", false, "takes a new format"},
		{"\x02\xff", true, "takes a new format"},
		{"\x01\xff", false, ""},
	} {
		v := &verdict{TB: t}
		checkEncoding(v, file, "record", step.sample, step.recording)
		expect(t, fmt.Sprint("step ", i), v.errors, step.want)
	}
}
