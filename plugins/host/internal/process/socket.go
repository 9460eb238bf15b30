package process

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unicode/utf8"
)

// longestRoot leaves room in a socket's path, which has about 100 bytes.
const longestRoot = 60

// socketPlaces ends with the one that a read-only container may still write to.
func socketPlaces() []string {
	if runtime.GOOS == "windows" {
		return []string{os.TempDir()}
	}
	return []string{os.TempDir(), "/tmp", "/dev/shm"}
}

// socketRoot returns the first place that can hold a socket's folder. If none can,
// it returns the last, where the start then fails with the cause.
func socketRoot(places []string) string {
	for _, place := range places[:len(places)-1] {
		root, err := filepath.Abs(place)
		if err != nil || len(root) > longestRoot || !fitsGreeting(root) {
			continue
		}
		if trial, err := os.MkdirTemp(root, "weir"); err == nil && os.Remove(trial) == nil {
			return root
		}
	}
	return places[len(places)-1]
}

// fitsGreeting reports whether a path survives as a field of that line of text.
func fitsGreeting(path string) bool {
	return utf8.ValidString(path) && !strings.ContainsAny(path, "|\n")
}
