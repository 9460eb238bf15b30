package wasm

import (
	"crypto/sha256"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

// The cache keeps the modules that were last loaded, and any that another broker
// or extension may be loading now.
const (
	cachedModules = 16
	recently      = time.Hour
)

var cacheEntry = regexp.MustCompile(`^module-[0-9a-f]{32}$`)

// compileWithCache gives each module a folder, so that it can be removed: wazero
// never removes anything. A cache that fails costs only time.
func (m *module) compileWithCache(binary []byte, dir string) error {
	if dir == "" {
		return m.compile(binary, "")
	}
	sum := sha256.Sum256(binary)
	entry := filepath.Join(dir, fmt.Sprintf("module-%x", sum[:16]))
	_ = os.Chtimes(entry, time.Time{}, time.Now())
	eachCached(entry, func(file, seal string) {
		if _, err := os.Stat(seal); err != nil {
			_ = os.Remove(file)
		}
	})
	problem := m.compile(binary, entry)
	if problem == nil {
		eachCached(entry, func(_, seal string) { _ = os.WriteFile(seal, nil, 0o600) })
		pruneCache(dir)
		return nil
	}
	_ = os.RemoveAll(entry)
	if err := m.compile(binary, ""); err != nil {
		return err
	}
	m.host.Logger().Warn("the module was compiled without its cache", "folder", dir, "error", problem)
	return nil
}

// eachCached visits the files that wazero has finished, each with the path of an empty
// file that is named for its contents. wazero's own checksum leaves out where the
// functions start, so damage there would have the broker jump into the wrong code.
func eachCached(entry string, visit func(file, seal string)) {
	files, _ := fs.Glob(os.DirFS(entry), "wazero-*/*")
	for _, name := range files {
		file := filepath.Join(entry, name)
		if data, err := os.ReadFile(file); err == nil && filepath.Ext(name) != ".tmp" {
			visit(file, filepath.Join(entry, fmt.Sprintf("whole-%08x-%d", crc32.ChecksumIEEE(data), len(data))))
		}
	}
}

func pruneCache(dir string) {
	entries, _ := os.ReadDir(dir)
	var modules []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && cacheEntry.MatchString(entry.Name()) {
			modules = append(modules, info)
		}
	}
	slices.SortFunc(modules, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, old := range modules[min(len(modules), cachedModules):] {
		if time.Since(old.ModTime()) > recently {
			_ = os.RemoveAll(filepath.Join(dir, old.Name()))
		}
	}
}
