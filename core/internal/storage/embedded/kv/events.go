package kv

import (
	"fmt"
	"log/slog"
	"sync"

	"github.com/cockroachdb/pebble/v2"
)

// events takes what Pebble has to say.
type events struct {
	log   *slog.Logger
	guard *guard
	// Pebble retries failed background work, and would repeat itself.
	damagedFiles sync.Map
	firstFailure sync.Once
}

func (e *events) Infof(format string, args ...any) {
	e.log.Debug("pebble", "message", fmt.Sprintf(format, args...))
}

func (e *events) Errorf(format string, args ...any) { e.Infof(format, args...) }

// Fatalf must not return, and must not take the process with it.
func (e *events) Fatalf(format string, args ...any) {
	e.guard.halt(fmt.Errorf(format, args...))
}

func (e *events) failed(err error) {
	e.Infof("background error: %v", err)
	if !outOfDescriptors(err) && e.guard.closing.Err() == nil {
		e.firstFailure.Do(func() { e.log.Warn("storage upkeep failed and will be retried", "error", err.Error()) })
	}
}

func (e *events) damaged(info pebble.DataCorruptionInfo) {
	if _, known := e.damagedFiles.LoadOrStore(info.Path, nil); !known {
		e.log.Error("a storage file is damaged", "file", info.Path, "error", info.Details.Error())
	}
}
