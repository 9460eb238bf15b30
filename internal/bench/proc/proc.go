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

// Family is what a process and its descendants hold and have written, in bytes.
type Family struct {
	Processes int
	// Proportional divides each page among the processes that share it, where
	// Resident counts it for each.
	Proportional, Resident int64
	// Written is what they have sent to disks.
	Written int64
}
