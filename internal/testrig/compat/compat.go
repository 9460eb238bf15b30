// Package compat holds a build to what earlier releases promised, by comparing it
// with the files in testdata. docs/compatibility.md says what those are.
//
// `make promises` runs the tests with Promised in their names, here and in each
// package that has a promised_test.go.
package compat

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var record = flag.Bool("record", false, "add what is new to internal/testrig/compat/testdata")

// Recording reports whether the tests are to add what is new.
func Recording() bool { return *record }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// root finds the module's folder, from that of any package's test.
func root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	must(t, err)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatal("the test does not run within the module")
	return ""
}

func testdata(t testing.TB, names ...string) string {
	t.Helper()
	return filepath.Join(root(t), "internal", "testrig", "compat", "testdata", filepath.Join(names...))
}

// readLines leaves out comments. A file that is missing has no lines.
func readLines(t testing.TB, file string) (lines []string) {
	t.Helper()
	text, err := os.ReadFile(file)
	if !errors.Is(err, fs.ErrNotExist) {
		must(t, err)
	}
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			lines = append(lines, line)
		}
	}
	return lines
}

func writeLines(t testing.TB, file string, lines []string) {
	t.Helper()
	const head = "# `make promises` adds lines. Never change or remove one: see docs/compatibility.md.\n"
	lines = slices.Compact(slices.Sorted(slices.Values(lines)))
	must(t, os.MkdirAll(filepath.Dir(file), 0o755))
	must(t, os.WriteFile(file, []byte(head+strings.Join(lines, "\n")+"\n"), 0o644))
}
