// Package policy is the work behind `weir policy`: it writes ready policies into
// a folder, converts Mosquitto ACL files, and tests and explains a folder with the
// extension that the broker runs.
package policy

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/weirmq/weir/policies"
)

// The bounds that the broker also sets on a folder.
const (
	mostEntries   = 10_000
	deepestFolder = 16
)

// Files holds contents by path within a folder, with forward slashes.
type Files map[string][]byte

// ReadyNames lists what Ready takes.
var ReadyNames = []string{"client-id", "username", "certificate", "jwt-claim", "roles", "tenants", "library"}

// Ready returns a ready policy with its data and tests.
func Ready(name string) (Files, error) {
	if !slices.Contains(ReadyNames, name) {
		return nil, fmt.Errorf("there is no ready policy %q; choose from %s", name, strings.Join(ReadyNames, ", "))
	}
	folder, err := fs.Sub(policies.Files, name)
	if err != nil {
		return nil, err
	}
	return read(folder)
}

// read sees a folder as the broker does: through symbolic links, and without
// hidden entries.
func read(folder fs.FS) (Files, error) {
	files := Files{}
	queue := []string{"."}
	for i := 0; i < len(queue); i++ {
		name := queue[i]
		info, err := fs.Stat(folder, name)
		switch {
		case err != nil:
		case i == mostEntries:
			err = fmt.Errorf("it has more than %d files and folders", mostEntries)
		case strings.Count(name, "/") == deepestFolder:
			err = fmt.Errorf("%s: folders may nest %d deep; look for a symbolic link that leads back up", name, deepestFolder)
		case info.IsDir():
			var entries []fs.DirEntry
			entries, err = fs.ReadDir(folder, name)
			for _, entry := range entries {
				if !strings.HasPrefix(entry.Name(), ".") {
					queue = append(queue, path.Join(name, entry.Name()))
				}
			}
		case info.Mode().IsRegular() && slices.Contains([]string{".rego", ".json", ".yaml", ".yml"}, strings.ToLower(path.Ext(name))):
			files[name], err = fs.ReadFile(folder, name)
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// Write puts the files into a folder, and returns their paths. Unless told to
// replace, it writes nothing if one of them is there with other contents.
func (f Files) Write(folder string, replace bool) (paths []string, err error) {
	names := slices.Sorted(maps.Keys(f))
	for _, name := range names {
		place := filepath.Join(folder, filepath.FromSlash(name))
		if present, err := os.ReadFile(place); err == nil && !replace && !bytes.Equal(present, f[name]) {
			return nil, fmt.Errorf("%s exists, so nothing was written; move it, or pass --force to replace it", place)
		}
		paths = append(paths, place)
	}
	for i, name := range names {
		if err := writeWhole(paths[i], f[name]); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// writeWhole never lets a broker that watches the folder see half a file.
func writeWhole(place string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(place), 0o755); err != nil {
		return err
	}
	hidden := filepath.Join(filepath.Dir(place), "."+filepath.Base(place)+".new")
	if err := os.WriteFile(hidden, content, 0o644); err != nil {
		return err
	}
	if err := os.Rename(hidden, place); err != nil {
		return errors.Join(err, os.Remove(hidden))
	}
	return nil
}
