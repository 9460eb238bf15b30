// Package bubble runs a test on a fake clock, in a way that the race detector survives.
package bubble

import (
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
)

// Test is synctest.Test, but under the race detector it keeps to one processor. Go gives
// all of a bubble's timers one race context, and the detector crashes if two fire at
// once: see https://go.dev/issue/78156.
func Test(t *testing.T, f func(*testing.T)) {
	t.Helper()
	if raced() {
		enter()
		defer leave()
	}
	synctest.Test(t, f) //nolint:forbidigo // this is the guard that the others go through
}

func raced() bool {
	build, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// The bubbles of parallel tests overlap, so the last to end restores the processors.
var (
	mu                  sync.Mutex
	running, processors int
)

func enter() {
	mu.Lock()
	defer mu.Unlock()
	if running++; running == 1 {
		processors = runtime.GOMAXPROCS(1)
	}
}

func leave() {
	mu.Lock()
	defer mu.Unlock()
	if running--; running == 0 {
		runtime.GOMAXPROCS(processors)
	}
}
