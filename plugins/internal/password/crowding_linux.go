package password

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

// Crowding runs work, and returns how long others kept it from a processor. A pause
// of the whole machine counts for no more than a crowd would.
func Crowding(work func()) time.Duration {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	start, thread, process := time.Now(), cpuTime(unix.CLOCK_THREAD_CPUTIME_ID), cpuTime(unix.CLOCK_PROCESS_CPUTIME_ID)
	work()
	used, took := cpuTime(unix.CLOCK_THREAD_CPUTIME_ID)-thread, time.Since(start)
	if used < took/20 { // argon2id works on goroutines of its own
		used = cpuTime(unix.CLOCK_PROCESS_CPUTIME_ID) - process
	}
	return min(max(0, took-used), 10*used)
}

func cpuTime(clock int32) time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(clock, &used) // where it fails, nothing is crowded
	return time.Duration(used.Nano())
}
