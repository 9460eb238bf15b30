package extension

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// The bounds on the files of one extension.
const (
	mostFiles     = 10_000
	mostFileBytes = 128 << 20
	deepestFolder = 16
)

type file struct {
	// name is how the extension knows it.
	name, path string
	info       fs.FileInfo
}

type listing struct {
	files []file
	bytes int64
	seen  int
}

// listFiles expands folders. It follows symbolic links and passes over hidden
// entries, which is how a folder that Kubernetes mounts is meant to be read.
func listFiles(paths map[string]string) ([]file, error) {
	var l listing
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		if err := l.add(name, paths[name], 0); err != nil {
			return nil, err
		}
	}
	return l.files, nil
}

func (l *listing) add(name, place string, depth int) error {
	info, err := os.Stat(place)
	switch l.seen++; {
	case err != nil:
		return err
	case l.seen > mostFiles:
		return fmt.Errorf("%s: an extension may have %d files and folders", place, mostFiles)
	case info.IsDir():
		return l.addFolder(name, place, depth)
	case info.Mode().IsRegular():
		l.files = append(l.files, file{name, place, info})
		if l.bytes += info.Size(); l.bytes > mostFileBytes {
			return fmt.Errorf("%s: an extension's files may take %d MiB together", place, mostFileBytes>>20)
		}
	case depth == 0:
		return fmt.Errorf("%s is neither a file nor a folder", place)
	}
	return nil
}

func (l *listing) addFolder(name, place string, depth int) error {
	if depth == deepestFolder {
		return fmt.Errorf("%s: folders may nest %d deep; look for a symbolic link that leads back up", place, deepestFolder)
	}
	entries, err := os.ReadDir(place)
	for _, entry := range entries {
		if err == nil && !strings.HasPrefix(entry.Name(), ".") {
			err = l.add(path.Join(name, entry.Name()), filepath.Join(place, entry.Name()), depth+1)
		}
	}
	return err
}

// stampOf returns something that differs once anything at paths has changed.
func stampOf(paths []string) string {
	sum := sha256.New()
	for _, place := range paths {
		var l listing
		if err := l.add("", place, 0); err != nil {
			fmt.Fprintln(sum, err)
		}
		for _, f := range l.files {
			fmt.Fprintln(sum, f.path, f.info.Size(), f.info.Mode(), f.info.ModTime().UnixNano(), fileIdentity(f.info))
		}
	}
	return string(sum.Sum(nil))
}

// readSettled reads an extension's files as they were at one moment.
func readSettled(c Config) (contents map[string][]byte, stamp string, err error) {
	const tries = 5
	for range tries {
		stamp = stampOf(c.watched())
		if contents, err = readFiles(c.Files); stamp == stampOf(c.watched()) {
			return contents, stamp, err
		}
	}
	return nil, "", errors.New("its files keep changing while they are read")
}

func readFiles(paths map[string]string) (map[string][]byte, error) {
	files, err := listFiles(paths)
	contents := make(map[string][]byte, len(files))
	for _, f := range files {
		if contents[f.name], err = os.ReadFile(f.path); err != nil {
			break
		}
	}
	return contents, err
}
