package password

import (
	"runtime"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// lastEnd is the process's CPU time when Crowding last returned.
var lastEnd atomic.Int64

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
	crowded := min(max(0, took-used), 10*used)
	// Inside a broker on one processor, it is the others that wait. What they did since
	// the last hash tells how much they want it.
	if before := time.Duration(lastEnd.Swap(int64(cpuTime(unix.CLOCK_PROCESS_CPUTIME_ID)))); runtime.GOMAXPROCS(0) == 1 {
		crowded = max(crowded, min(process-before, used))
	}
	return crowded
}

func cpuTime(clock int32) time.Duration {
	var used unix.Timespec
	_ = unix.ClockGettime(clock, &used) // where it fails, nothing is crowded
	return time.Duration(used.Nano())
}
