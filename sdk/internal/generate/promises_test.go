package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/reflect/protoreflect"
)

const sdkDir = "../.."

// flaws returns each promise that dir's contracts break, and each declaration
// that they leave unexplained.
func flaws(t *testing.T, dir string) (found []string) {
	t.Helper()
	recorded, current, err := promises(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range recorded {
		if !slices.Contains(current, line) {
			found = append(found, "no longer holds: "+line)
		}
	}
	all, _ := declarations(dir) // promises has compiled them
	for _, d := range all {
		_, isField := d.(protoreflect.FieldDescriptor)
		_, isValue := d.(protoreflect.EnumValueDescriptor)
		if (isField || isValue) && strings.TrimSpace(d.ParentFile().SourceLocations().ByDescriptor(d).LeadingComments) == "" {
			found = append(found, "needs a comment above it: "+string(d.FullName()))
		}
	}
	return found
}

func TestContractsOnlyGrowAndExplainEveryField(t *testing.T) {
	for _, flaw := range flaws(t, sdkDir) {
		t.Error(flaw)
	}
}

func TestEveryKindOfBreakIsFound(t *testing.T) {
	for _, edit := range []struct{ old, new, want string }{
		{"string topic = 1;", "string topic = 1;\n// New.\nbool fresh = 99;", ""},
		{"DEVICE = 1;", "DEVICE = 1;\n// New.\nGATEWAY = 99;", ""},
		{"string topic = 1;", "string topic = 1;\nbool fresh = 99;", "needs a comment above it: weir.sdk.v1.Message.fresh"},
		{"string topic = 1;", "", "Message.topic"},
		{"string topic = 1;", "string topic = 99;", "Message.topic"},
		{"string topic = 1;", "string name = 1;", "Message.topic"},
		{"string topic = 1;", "bytes topic = 1;", "Message.topic"},
		{"string topic = 1;", "repeated string topic = 1;", "Message.topic"},
		{"string topic = 1;", `string topic = 1 [json_name = "t"];`, "Message.topic"},
		{"optional uint32 cache_ms", "uint32 cache_ms", "AuthorizeResponse.cache_ms"},
		{"map<string, bytes> files", "map<string, string> files", "InitRequest.files"},
		{"Certificate cert", "Pair cert", "Client.cert"},
		{"DEVICE = 1;", "DEVICE = 99;", "ClientType.DEVICE"},
		{"returns (TickResponse)", "returns (RunResponse)", "Extension.Tick"},
		{"Exchange(stream Batch)", "Exchange(Batch)", "Plugin.Exchange"},
	} {
		dir := t.TempDir()
		for _, name := range append([]string{promisesFile}, contracts...) {
			text, err := os.ReadFile(filepath.Join(sdkDir, name))
			if name != promisesFile {
				text = []byte(strings.Replace(string(text), edit.old, edit.new, 1))
			}
			path := filepath.Join(dir, name)
			if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, text, 0o600)); err != nil {
				t.Fatal(err)
			}
		}
		// Generating again must not forget a promise.
		if err := recordPromises(dir); err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(flaws(t, dir), "\n"); (got == "") != (edit.want == "") || !strings.Contains(got, edit.want) {
			t.Errorf("%q for %q: got %q, want %q", edit.new, edit.old, got, edit.want)
		}
	}
}
