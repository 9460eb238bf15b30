package engine

import (
	"os"
	"runtime/debug"
	"sync"
)

const (
	// From manyRecords on, a recovery lets the heap grow by recoveryGCPercent between
	// collections. Nearly all that it allocates stays, so they would free little and
	// take half of its time.
	manyRecords       = 100_000
	recoveryGCPercent = 2000
	defaultGCPercent  = 100
)

// collecting is held by the one engine in this process that has changed the setting.
var collecting sync.Mutex

// collectRarely leaves alone a program that has a setting of its own.
func collectRarely() (restore func()) {
	if os.Getenv("GOGC") != "" || !collecting.TryLock() {
		return func() {}
	}
	usual := debug.SetGCPercent(recoveryGCPercent)
	if usual != defaultGCPercent {
		debug.SetGCPercent(usual)
	}
	return func() {
		debug.SetGCPercent(usual)
		collecting.Unlock()
	}
}
