package kv

import (
	"fmt"
	"log/slog"
	"sync"
)

// Stalls tracks the I/O that waits for the disk, across databases.
type Stalls struct {
	log *slog.Logger

	mu       sync.Mutex
	waiting  int
	cause    error
	reported bool
	failure  error
}

// NewStalls returns a tracker that logs when waiting starts and ends.
func NewStalls(log *slog.Logger) *Stalls { return &Stalls{log: log} }

// Err returns why I/O is waiting, or nil if none is.
func (s *Stalls) Err() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.failure != nil:
		return fmt.Errorf("the storage has stopped and needs a restart: %w", s.failure)
	case s.waiting > 0:
		return fmt.Errorf("the storage is waiting for the disk: %w", s.cause)
	default:
		return nil
	}
}

func (s *Stalls) begin(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting++
	s.cause = cause
	if !s.reported {
		s.reported = true
		s.log.Error("storage is waiting for the disk and will go on by itself", "error", cause.Error())
	}
}

func (s *Stalls) end(recovered bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting--
	if s.waiting == 0 && recovered {
		s.reported = false
		s.log.Info("storage works again")
	}
}

func (s *Stalls) fail(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.failure == nil {
		s.failure = cause
		s.log.Error("storage has stopped and needs a restart", "error", cause.Error())
	}
}
