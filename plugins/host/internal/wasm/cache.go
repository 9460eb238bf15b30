package wasm

import (
	"crypto/sha256"
	"fmt"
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
	problem := m.compile(binary, entry)
	if problem == nil {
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
