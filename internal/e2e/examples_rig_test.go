package e2e

import (
	"fmt"
	"io/fs"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/weirmq/weir/internal/testrig/weir"
)

// examplesBuild brings bin/examples up to date, and returns the variables under
// which the compilers and their caches are found.
var examplesBuild = sync.OnceValues(func() ([]string, error) {
	// Listing the sources keeps `go test` from reusing a result after an edit.
	if err := filepath.WalkDir("../../examples/extensions", func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
		return nil, err
	}
	if output, err := exec.Command("make", "-C", "../..", "example-files", "sdk-probes").CombinedOutput(); err != nil {
		return nil, fmt.Errorf("building the examples: %w\n%s\n`make examples` sets up their compilers", err, output)
	}
	variables, err := exec.Command("make", "--silent", "--no-print-directory", "-C", "../..", "guest-env").Output()
	return strings.Split(strings.TrimSpace(string(variables)), "\n"), err
})

func examplesEnviron(t *testing.T) []string {
	t.Helper()
	weir.Binary(t)
	variables, err := examplesBuild()
	check(t, err)
	return append(weir.Environ(), variables...)
}

// examplesFile returns the path of something that `make examples` builds.
func examplesFile(t *testing.T, name string) string {
	t.Helper()
	examplesEnviron(t)
	path, err := filepath.Abs("../../bin/examples/" + name)
	check(t, err)
	return path
}
