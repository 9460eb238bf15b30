package e2e

import (
	"cmp"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

var (
	namedTest    = regexp.MustCompile(`(?:(\w+)\.)?\b(Test[A-Z]\w*)`)
	declaredTest = regexp.MustCompile(`(?m)^func (Test\w+)\(`)
)

func TestGuaranteesNameOnlyTestsThatExist(t *testing.T) {
	files, exists := manualFiles(t, os.DirFS("../..")), map[string]bool{}
	for name, text := range files {
		if strings.HasSuffix(name, "_test.go") {
			for _, test := range declaredTest.FindAllStringSubmatch(text, -1) {
				exists[path.Base(path.Dir(name))+"."+test[1]] = true
			}
		}
	}
	page := files["docs/guarantees.md"]
	for _, test := range namedTest.FindAllStringSubmatch(page, -1) {
		if name := cmp.Or(test[1], "conformance") + "." + test[2]; !exists[name] {
			t.Errorf("docs/guarantees.md names %s, which does not exist", name)
		}
	}
	for _, promise := range []string{"Stored", "Delivered", "Ordered", "Once", "Visible", "One owner", "Wills", "Isolated", "Closed"} {
		_, section, _ := strings.Cut(page, "\n## "+promise+"\n")
		if section, _, _ = strings.Cut(section, "\n## "); !namedTest.MatchString(section) {
			t.Errorf("docs/guarantees.md names no test for %s", promise)
		}
	}
}
