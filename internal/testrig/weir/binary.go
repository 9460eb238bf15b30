// Package weir runs the real weir program for tests: it builds it once, starts
// it on free loopback ports, and stops, kills and restarts it.
//
// A package that uses it hands over its TestMain:
//
//	func TestMain(m *testing.M) { weir.Main(m) }
package weir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

// buildDir holds the binary while Main runs.
var buildDir string

// Main runs a package's tests and then removes the binary that they built.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "weir-binary")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	buildDir = dir
	m.Run()
}

// Binary returns the path of the program, which has the race detector if the
// test has. $WEIR_TEST_BINARY names one that is built already. With -short it
// skips the test.
func Binary(t testing.TB) string {
	t.Helper()
	if testing.Short() {
		t.Skip("needs the weir binary, which -short does not build")
	}
	if buildDir == "" {
		t.Fatal("this package needs: func TestMain(m *testing.M) { weir.Main(m) }")
	}
	path, err := build()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

var build = sync.OnceValues(func() (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("finding the module: %w", err)
	}
	root := filepath.Dir(strings.TrimSpace(string(module)))
	if err := dependOnSources(root); err != nil {
		return "", err
	}

	if built := os.Getenv("WEIR_TEST_BINARY"); built != "" {
		return built, nil
	}
	path := filepath.Join(buildDir, "weir")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	args := []string{"build", "-o", path}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	command := exec.Command("go", append(args, "./cmd/weir")...)
	command.Dir = root
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building weir: %w\n%s", err, output)
	}
	return path, nil
})

// dependOnSources lists the program's source folders. `go test` notes the
// folders that a test reads, and so does not reuse a cached result after an
// edit to code that the test runs but does not import.
func dependOnSources(root string) error {
	for _, folder := range []string{"cmd", "core", "integrations", "internal", "plugins", "policies", "sdk"} {
		err := filepath.WalkDir(filepath.Join(root, folder), func(_ string, _ fs.DirEntry, err error) error { return err })
		// A build folder may vanish while another test builds a guest.
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Environ returns the test's environment without WEIR_ variables, so that a
// developer's own settings do not reach the program.
func Environ() []string {
	env := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "WEIR_") })
	return append(env, "GORACE=halt_on_error=1 atexit_sleep_ms=0")
}
