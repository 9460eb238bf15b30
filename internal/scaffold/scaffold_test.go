package scaffold

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func write(t *testing.T, name, language string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), name)
	if _, err := Write(dir, language); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestAProjectStandsAlone(t *testing.T) {
	for _, language := range Languages() {
		project := os.DirFS(write(t, "Door_1", language))
		err := fs.WalkDir(project, ".", func(file string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			text, err := fs.ReadFile(project, file)
			for _, trace := range []string{"../../../", "auth-" + language, "auth_" + language, `"validator"`} {
				if strings.Contains(string(text), trace) {
					t.Errorf("%s: %s still has %q", language, file, trace)
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range []string{"Makefile", "README.md", "weir.yaml", ".gitignore"} {
			if text, _ := fs.ReadFile(project, file); !strings.Contains(string(text), "Door_1.wasm") {
				t.Errorf("%s: %s does not name the module:\n%s", language, file, text)
			}
		}
	}
}

// It fails when the SDK comes to import a module that goModules lacks, or a
// package that is not embedded.
func TestAGoProjectHasAllThatItImports(t *testing.T) {
	dir := write(t, "context", "go")
	for _, target := range []string{"wasip1/wasm", "linux/amd64", "darwin/arm64", "windows/amd64"} {
		system, architecture, _ := strings.Cut(target, "/")
		list := exec.Command("go", "list", "-deps", "-test", ".")
		list.Dir, list.Env = dir, append(os.Environ(), "GOOS="+system, "GOARCH="+architecture, "GOWORK=off")
		output, err := list.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v\n%s", target, err, output)
		}
		if packages := strings.Fields(string(output)); system == "wasip1" && slices.Contains(packages, "google.golang.org/grpc") {
			t.Error("a WASM module links gRPC")
		}
	}
}

func TestNothingIsOverwritten(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "mine")
	file := filepath.Join(dir, "Makefile")
	if err := create(file, "mine"); err != nil {
		t.Fatal(err)
	}
	for _, taken := range []string{dir, file} {
		if _, err := Write(taken, "c"); err == nil || !strings.Contains(err.Error(), "nothing was written") {
			t.Errorf("writing to %s: %v", taken, err)
		}
	}
	entries, _ := os.ReadDir(dir)
	if text, _ := os.ReadFile(file); len(entries) != 1 || string(text) != "mine" {
		t.Errorf("the folder has %v, and the file %q", entries, text)
	}
}

func TestAnEmptyFolderGivesItsName(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "here")
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	t.Chdir(dir)
	if name, err := Write(".", "c"); name != "here" || err != nil {
		t.Errorf("got %q and %v", name, err)
	}
}

func TestBadArgumentsWriteNothing(t *testing.T) {
	parent := t.TempDir()
	for _, c := range []struct{ name, language, want string }{
		{"mine", "python", "assemblyscript, c, go, rust"},
		{"my auth", "c", "cannot name an extension"},
		{"$(date)", "c", "cannot name an extension"},
		{"-rf", "c", "cannot name an extension"},
		{strings.Repeat("a", 65), "c", "up to 64"},
	} {
		if _, err := Write(filepath.Join(parent, c.name), c.language); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s in %s: got %v, want %q", c.name, c.language, err, c.want)
		}
	}
	if entries, _ := os.ReadDir(parent); len(entries) > 0 {
		t.Errorf("wrote %v", entries)
	}
}
