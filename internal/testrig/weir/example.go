package weir

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"testing"
)

const asExample = "RUN_AS_EXAMPLE"

// ExampleMain is the TestMain of an example program. It lets StartExample run
// the test binary as that program, so that nothing has to be built.
func ExampleMain(m *testing.M, main func()) {
	if os.Getenv(asExample) != "" {
		main()
		return
	}
	m.Run()
}

var exampleAddress = regexp.MustCompile(`listening on (\S+)`)

// StartExample runs the example in an empty folder with -address on a free
// port, and returns the address that it logs after "listening on".
func StartExample(t testing.TB, env ...string) string {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	command := exec.Command(self, "-address", "127.0.0.1:0")
	command.Dir = t.TempDir()
	command.Env = slices.Concat(Environ(), env, []string{asExample + "=1"})
	p := Spawn(t, command)
	p.Await(p.Stderr, "listening on ")
	return exampleAddress.FindStringSubmatch(p.Stderr.String())[1]
}
