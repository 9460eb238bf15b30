//go:build unix

package extension

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/weirmq/weir/internal/testrig/bubble"
	"github.com/weirmq/weir/sdk"
)

// reciting answers with the files that it was given, and refuses one that says "bad".
func reciting() sdk.Extension {
	var files string
	return scripted{
		init: func(_ sdk.Host, r *sdk.InitRequest) (*sdk.InitResponse, error) {
			if files = fmt.Sprintf("%s", r.Files); string(r.Files["in/a"]) == "bad" {
				return nil, errors.New("in/a:1: bad")
			}
			return declaring(sdk.Hook_AUTHORIZE), nil
		},
		authorize: func(context.Context) string { return files },
	}
}

func TestFolderSwappedAsKubernetesDoesIsReloaded(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		mount := func(version string) {
			check(t, os.Mkdir(filepath.Join(dir, ".."+version), 0o700))
			check(t, os.WriteFile(filepath.Join(dir, ".."+version, "a"), []byte(version), 0o600))
			check(t, os.Symlink(".."+version, filepath.Join(dir, "..new")))
			check(t, os.Rename(filepath.Join(dir, "..new"), filepath.Join(dir, "..data")))
			time.Sleep(3 * pollInterval)
			synctest.Wait()
		}
		mount("one")
		check(t, os.Symlink("..data/a", filepath.Join(dir, "a")))
		r := newRig(t)
		e := r.only(Config{New: reciting, Files: map[string]string{"in": dir}})
		equal(t, ask(e), "map[in/a:one]")

		mount("two")
		equal(t, ask(e), "map[in/a:two]")

		mount("bad")
		time.Sleep(time.Minute)
		equal(t, ask(e), "map[in/a:two]")
		equal(t, r.logged("in/a:1: bad"), 1)
		equal(t, r.Extensions()[0].FailedReloads, 1)

		check(t, os.WriteFile(filepath.Join(dir, "b"), []byte("new"), 0o600))
		mount("six")
		equal(t, ask(e), "map[in/a:six in/b:new]")
		equal(t, r.Extensions()[0].Problem, "")
	})
}

func TestEndlessOrHugeFilesAreRefused(t *testing.T) {
	loop, huge := t.TempDir(), filepath.Join(t.TempDir(), "huge")
	check(t, os.Symlink(".", filepath.Join(loop, "up")))
	check(t, os.WriteFile(huge, nil, 0o600))
	check(t, os.Truncate(huge, mostFileBytes+1))
	for path, hint := range map[string]string{loop: "leads back up", huge: "128 MiB", os.DevNull: "neither a file nor a folder"} {
		expectError(t, failure(listFiles(map[string]string{"a": path})), hint)
	}
}
