package config

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

func manual(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

// keyRow matches a table row that starts with a key and its default. A default
// in backticks is a value; any other is a description.
var keyRow = regexp.MustCompile("(?m)^\\| `([a-z][\\w.\\[\\]]*)` \\| (?:`([^`]+)`)?[^|]*\\| (.*)")

func TestManualListsEveryKeyWithItsDefault(t *testing.T) {
	rows := map[string][]string{}
	_, reference, _ := strings.Cut(manual(t), "\n## Keys\n")
	reference, _, _ = strings.Cut(reference, "\n## ")
	for _, row := range keyRow.FindAllStringSubmatch(reference, -1) {
		rows[row[1]] = row[2:]
	}
	c := must(t)(Load(Sources{}))
	c.Limits, c.Cluster = defaultLimits(), defaultCluster()
	c.Cluster.NodeID = "" // it differs between machines
	c.DataDir = Path(filepath.Base(string(c.DataDir)))

	for _, s := range root.all() {
		// The entries under integrations have the keys of those under extensions.
		if s.nests() && s.Type != opaqueType || s.pattern[0] == integrationsKey {
			continue
		}
		row, listed := rows[s.name()]
		delete(rows, s.name())
		if !listed {
			t.Errorf("%s is not listed", s.name())
			continue
		}
		for _, word := range s.oneOf {
			if !strings.Contains(row[1], "`"+word+"`") {
				t.Errorf("%s: the choice %s is not listed", s.name(), word)
			}
		}
		if want, fixed := valueAt(reflect.ValueOf(*c), s.pattern); fixed && row[0] != want {
			t.Errorf("%s: the default is given as %q, but is %q", s.name(), row[0], want)
		}
	}
	for key := range rows {
		t.Errorf("%s is listed, but is not a key", key)
	}
}

// valueAt returns "" for an unset key, and false for one under a name.
func valueAt(value reflect.Value, path keyPath) (string, bool) {
	if len(path) == 0 {
		if value.IsZero() {
			return "", true
		}
		return fmt.Sprint(value), true
	}
	if value = reflect.Indirect(value); value.Kind() == reflect.Struct {
		for field, inner := range value.Fields() {
			if keyOf(field) == path[0] {
				return valueAt(inner, path[1:])
			}
		}
	}
	return "", false
}

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

func TestManualsExamplesUseKnownKeysAndValues(t *testing.T) {
	blocks := yamlBlock.FindAllStringSubmatch(manual(t), -1)
	for _, block := range blocks {
		l := newLoader([]string{"KAFKA_PASSWORD=secret"})
		if err := l.readDocument("example", "", block[1]); err != nil || len(l.problems) > 0 {
			t.Errorf("%s\n%v %v", block[1], err, l.problems)
		}
	}
	equal(t, "\n"+blocks[0][1], defaults)
}
