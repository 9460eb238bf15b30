package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/weirmq/weir"

// within reports whether a package is in one of the folders. Ours are named
// from the module's root, with a leading slash.
func within(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(name+"/", folder+"/") })
}

// forbidden returns the rule by which from must not depend on to, or "".
func forbidden(from, to string) string {
	ours := strings.HasPrefix(to, "/")
	extension := within(from, "/plugins", "/integrations") && !within(from, "/plugins/host")
	ownFolder := strings.Join(strings.SplitN(from+"//", "/", 4)[:3], "/")
	switch {
	case within(from, "/sdk") && ours && !within(to, "/sdk"):
		return "sdk imports nothing of ours"
	case from == "/" && ours && to != "/internal/scaffold/sources":
		return "the root package only holds files"
	case to == "/" && !within(from, "/cmd", "/internal"):
		return "only the program carries the sources of new projects"
	case from == "/sdk" && within(to, "google.golang.org/grpc"):
		return "sdk is free of gRPC"
	case within(from, "/internal/control", "/internal/pemfile") && ours:
		return "control and pemfile are leaves"
	case from == "/core/codec" && (ours || to == "net"):
		return "the codec stands alone, with no I/O"
	case extension && ours && !within(to, "/sdk", "/policies", "/plugins/internal", "/integrations/internal", ownFolder):
		return "a bundled extension imports only sdk, policies and the internal folder beside it"
	case within(from, "/core") && within(to, "/plugins", "/integrations", "github.com/tetratelabs/wazero", "github.com/hashicorp/go-plugin", "github.com/open-policy-agent"):
		return "core never pulls in extensions or their runtimes"
	case within(from, "/core") && within(to, "/internal") && !within(to, "/internal/control", "/internal/pemfile"):
		return "core does not import the program around it"
	case within(from, "/internal/admin", "/internal/observe") && within(to, "/core"):
		return "operators reach the engine only through control"
	case within(from, "/cmd") && within(to, "/internal/testrig"):
		return "the program holds no test code"
	}
	return ""
}

func TestImportsRunOneWay(t *testing.T) {
	command := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"/...")
	command.Stderr = os.Stderr
	listing, err := command.Output()
	check(t, err)

	sawCore := false
	for line := range strings.Lines(strings.NewReplacer(module+"/", "/", module, "/").Replace(string(listing))) {
		names := strings.Fields(line)
		sawCore = sawCore || names[0] == "/core" && slices.Contains(names, "/sdk")
		for _, to := range names[1:] {
			if rule := forbidden(names[0], to); rule != "" {
				t.Errorf("%s depends on %s, but %s", names[0], to, rule)
			}
		}
	}
	if !sawCore {
		t.Errorf("the listing does not show core importing sdk:\n%s", listing)
	}
}

// Libraries such as go-plugin import "testing", so only our own packages are held to this.
func TestTheProgramDoesNotImportTesting(t *testing.T) {
	command := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"/cmd/...")
	command.Stderr = os.Stderr
	listing, err := command.Output()
	check(t, err)
	for line := range strings.Lines(string(listing)) {
		if names := strings.Fields(line); within(names[0], module) && slices.Contains(names, "testing") {
			t.Errorf("%s is part of the program, and imports testing", names[0])
		}
	}
}
