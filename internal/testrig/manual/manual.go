// Package manual lets tests read the pages in docs, to hold them to the product.
package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// Section returns the text of a page from a heading, such as "## Tokens", to the
// next one of any level.
func Section(t testing.TB, page, heading string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(folder(t), page))
	if err != nil {
		t.Fatal(err)
	}
	_, rest, found := strings.Cut(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n"+heading+"\n")
	if !found {
		t.Fatalf("docs/%s has no heading %q", page, heading)
	}
	section, _, _ := strings.Cut(rest, "\n##")
	return section
}

// Blocks returns the code that a section has in a language.
func Blocks(section, language string) (blocks []string) {
	for _, found := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, found[1])
	}
	return blocks
}

func folder(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, missing := os.Stat(filepath.Join(dir, "go.mod")); missing == nil {
			return filepath.Join(dir, "docs")
		}
	}
	t.Fatal("the test does not run inside the module", err)
	return ""
}
