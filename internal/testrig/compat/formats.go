package compat

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Formats returns the stored formats that have fixtures, the oldest first.
func Formats(t testing.TB) (all []int) {
	t.Helper()
	for format := 1; ; format++ {
		if _, err := os.Stat(FormatDir(t, format)); err != nil && format > 1 {
			return all
		}
		all = append(all, format)
	}
}

// FormatDir returns the folder of a format's fixtures.
func FormatDir(t testing.TB, format int) string {
	t.Helper()
	return testdata(t, "formats", strconv.Itoa(format))
}

// Encoding fails unless a sample has the very bytes that it had when the newest
// format was made. Recording adds a sample under a new name, and replaces none.
func Encoding[S ~string | ~[]byte](t testing.TB, name string, sample S) {
	t.Helper()
	checkEncoding(t, filepath.Join(FormatDir(t, slices.Max(Formats(t))), "encodings.txt"), name, string(sample), Recording())
}

// Growable is Encoding for a record to whose end a later build may add fields.
// rewrite reads a record and writes it again.
func Growable(t testing.TB, name string, sample []byte, rewrite func([]byte) ([]byte, error)) {
	t.Helper()
	Encoding(t, name, sample)
	if again, err := rewrite(append(slices.Clip(sample), "\x05later"...)); err != nil || !slices.Equal(again, sample) {
		t.Errorf("%s: with a field that a later build has added, %+q reads as %+q, %v", name, sample, again, err)
	}
}

func checkEncoding(t testing.TB, file, name, sample string, recording bool) {
	t.Helper()
	lines, line := readLines(t, file), name+": "+strconv.QuoteToASCII(sample)
	switch i := slices.IndexFunc(lines, func(other string) bool { return strings.HasPrefix(other, name+": ") }); {
	case i >= 0 && lines[i] != line:
		t.Errorf("an encoding has changed, which takes a new format (see docs/compatibility.md):\nwas %s\nnow %s", lines[i], line)
	case i < 0 && recording:
		writeLines(t, file, append(lines, line))
	case i < 0:
		t.Errorf("%s has no sample named %q: run `make promises`", file, name)
	}
}
