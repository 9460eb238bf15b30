package plugintest

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v4"
)

// mostFileBytes is the broker's limit too.
const mostFileBytes = 128 << 20

// files reads names with their contents, or a list of paths.
func (r reader) files(node *yaml.Node) map[string][]byte {
	if node.Kind == yaml.MappingNode {
		return read[map[string][]byte](r, node, "files")
	}
	files := map[string][]byte{}
	for _, item := range r.items(node, "files") {
		if err := load(files, r.path, r.text(item, "files")); err != nil {
			r.Fail(item, "files", "%w", err)
		}
	}
	return files
}

// load adds a file, or all in a folder that is not hidden, as the broker would.
func load(files map[string][]byte, testFile, name string) error {
	root := name
	if !filepath.IsAbs(name) {
		root = filepath.Join(filepath.Dir(testFile), name)
	}
	info, err := os.Stat(root)
	if err != nil {
		return fmt.Errorf("%w; a relative path starts from the folder of the file of tests", err)
	}
	room := int64(mostFileBytes)
	add := func(name, place string) error {
		info, err := os.Stat(place)
		switch {
		case err != nil:
			return err
		case !info.Mode().IsRegular():
			return fmt.Errorf("%s is not a regular file; name a linked folder by its own path", place)
		case info.Size() > room:
			return fmt.Errorf("%s: an extension's files may take %d MiB together", place, mostFileBytes>>20)
		}
		room -= info.Size()
		files[name], err = os.ReadFile(place)
		return err
	}
	if !info.IsDir() {
		return add(name, root)
	}
	return fs.WalkDir(os.DirFS(root), ".", func(inner string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || inner == ".":
			return err
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case strings.HasPrefix(entry.Name(), ".") || entry.IsDir():
			return nil
		}
		return add(path.Join(name, inner), filepath.Join(root, inner))
	})
}
