package proc

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// Read returns the usage of a process on this machine.
func Read(pid int) (Usage, error) {
	statm, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	if err != nil {
		return Usage{}, fmt.Errorf("find process %d: %w", pid, err)
	}
	var virtual, pages int64
	if _, err := fmt.Sscan(string(statm), &virtual, &pages); err != nil {
		return Usage{}, fmt.Errorf("read the memory of process %d: %w", pid, err)
	}
	// The clock of clock_getcpuclockid(3) counts nanoseconds; /proc only ticks.
	var cpu unix.Timespec
	if err := unix.ClockGettime(int32(^pid<<3|2), &cpu); err != nil {
		return Usage{}, fmt.Errorf("read the CPU time of process %d: %w", pid, err)
	}
	return Usage{CPU: time.Duration(cpu.Nano()), Resident: pages * int64(os.Getpagesize())}, nil
}
