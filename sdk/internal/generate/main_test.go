package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../..", path))
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func TestGeneratedCodeIsCurrent(t *testing.T) {
	files, err := generate("../..")
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range files {
		if read(t, path) != want {
			t.Errorf("%s does not match %s; run go generate ./sdk", path, source)
		}
	}
}

func TestGuestSDKsAnswerEveryHook(t *testing.T) {
	service := regexp.MustCompile(`(?s)service Extension \{.*?\}`).FindString(read(t, source))
	calls := regexp.MustCompile(`rpc (\w+)`).FindAllStringSubmatch(service, -1)
	if len(calls) == 0 {
		t.Fatalf("found no calls in %s", source)
	}
	for path, prefix := range map[string]string{"rust/src/dispatch.rs": "Call::", "assemblyscript/extension.ts": "case Call."} {
		text := read(t, path)
		for _, call := range calls {
			if name := call[1]; name != "Run" && !strings.Contains(text, prefix+name) {
				t.Errorf("%s does not answer %s", path, name)
			}
		}
	}
}
