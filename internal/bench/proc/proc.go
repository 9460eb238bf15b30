// Package proc asks the operating system what a process uses and may use.
package proc

import "time"

// Usage is what a process has used so far.
type Usage struct {
	// CPU is user and system time, over all threads.
	CPU time.Duration
	// Resident is the memory that it holds now, in bytes.
	Resident int64
}
