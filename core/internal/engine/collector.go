package engine

import (
	"runtime/debug"
	"sync"
)

const (
	// From manyRecords on, a recovery lets the heap grow by recoveryGCPercent between
	// collections. Nearly all that it allocates stays, so they would free little and
	// take half of its time.
	manyRecords       = 100_000
	recoveryGCPercent = 2000
)

// collecting is held by the one engine in this process that has changed the setting.
var collecting sync.Mutex

// collectRarely leaves alone a program that collects more rarely still.
func collectRarely() (restore func()) {
	if !collecting.TryLock() {
		return func() {}
	}
	usual := debug.SetGCPercent(recoveryGCPercent)
	if usual < 0 || usual > recoveryGCPercent {
		debug.SetGCPercent(usual)
	}
	return func() {
		debug.SetGCPercent(usual)
		collecting.Unlock()
	}
}
