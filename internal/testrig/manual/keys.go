package manual

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

var (
	keyTable = regexp.MustCompile(`(?m)^\| Key .*\n(\|.*\n)+`)
	keyCell  = regexp.MustCompile("(?m)^\\| `[^|]*")
	keyName  = regexp.MustCompile("`(?:[\\w.\\[\\]]*\\.)?(\\w+)`")
	// unknownKey is how sdk.DecodeConfig refuses the key that keysUnder tries.
	unknownKey = regexp.MustCompile(`unknown key "\?"; the keys here are: ([\w, ]+)`)
)

// ExpectKeys requires the sections of a page to name each key of an extension's
// config, at any depth, and the tables of keys in the first to name no other.
func ExpectKeys(t *testing.T, construct func() sdk.Extension, page string, headings ...string) {
	t.Helper()
	var text string
	for _, heading := range headings {
		text += Section(t, page, heading)
	}
	named, known := namesIn(text), map[string]bool{}
	for _, path := range keysUnder(t, construct, nil) {
		name := path[len(path)-1]
		if known[name] = true; !slices.Contains(named, name) && !strings.Contains(text, "`"+name+".") {
			t.Errorf("docs/%s lacks config.%s under %q", page, strings.Join(path, "."), headings[0])
		}
	}
	if len(known) == 0 {
		t.Error("the extension does not list its keys")
	}
	for _, table := range keyTable.FindAllString(Section(t, page, headings[0]), -1) {
		for _, name := range namesIn(strings.Join(keyCell.FindAllString(table, -1), "")) {
			if !known[name] {
				t.Errorf("docs/%s lists %s under %q, which is not a key", page, name, headings[0])
			}
		}
	}
}

func namesIn(text string) (names []string) {
	for _, found := range keyName.FindAllStringSubmatch(text, -1) {
		names = append(names, found[1])
	}
	return names
}

// keysUnder learns the keys from the extension's own complaint about a wrong one.
func keysUnder(t *testing.T, construct func() sdk.Extension, path []string) (paths [][]string) {
	t.Helper()
	config := map[string]any{"?": 0}
	for _, key := range slices.Backward(path) {
		config = map[string]any{key: config}
	}
	config["~"] = 0 // read last, so that Init fails also where any key will do
	text, _ := json.Marshal(config)
	_, err := new(sdktest.Host).Init(t.Context(), construct(), string(text), nil)
	if err == nil {
		t.Fatalf("the extension takes %s", text)
	}
	if found := unknownKey.FindStringSubmatch(err.Error()); found != nil {
		for key := range strings.SplitSeq(found[1], ", ") {
			inner := append(slices.Clone(path), key)
			paths = append(append(paths, inner), keysUnder(t, construct, inner)...)
		}
	}
	return paths
}
