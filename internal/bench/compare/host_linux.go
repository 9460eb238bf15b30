package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

var errInMemory = errors.New("in memory, where a sync costs nothing")

// prepareHost picks the two CPUs, and lets children open as many files as allowed.
func prepareHost() (brokerCPU, loadCPU int, err error) {
	// Go raised the limit for itself, but passes it on only if it is set again.
	var files syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return 0, 0, os.NewSyscallError("getrlimit", err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_NOFILE, &files); err != nil {
		return 0, 0, os.NewSyscallError("setrlimit", err)
	}

	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return 0, 0, os.NewSyscallError("sched_getaffinity", err)
	}
	var cpus []int
	for cpu := 0; len(cpus) < allowed.Count(); cpu++ {
		if allowed.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	if len(cpus) < 2 {
		return 0, 0, errors.New("the comparison needs two CPUs: one for the broker and one for the load")
	}
	// The first and the last are the least likely to be threads of one core.
	return cpus[0], cpus[len(cpus)-1], nil
}

// startPinned starts a command on some CPUs from its first instruction: a child
// inherits the CPUs of the thread that forks it.
func startPinned(command *exec.Cmd, cpus ...int) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all, some unix.CPUSet
	if err := unix.SchedGetaffinity(0, &all); err != nil {
		return os.NewSyscallError("sched_getaffinity", err)
	}
	for _, cpu := range cpus {
		some.Set(cpu)
	}
	if err := unix.SchedSetaffinity(0, &some); err != nil {
		return os.NewSyscallError("sched_setaffinity", err)
	}
	defer func() { _ = unix.SchedSetaffinity(0, &all) }() // it held these a moment ago

	// The child ends even if this program is killed.
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return command.Start()
}

// describeMachine names the CPU and the kernel, unless dir is not on a disk.
func describeMachine(dir string) (string, error) {
	var volume unix.Statfs_t
	if err := unix.Statfs(dir, &volume); err != nil {
		return "", os.NewSyscallError("statfs", err)
	}
	if kind := uint32(volume.Type); kind == unix.TMPFS_MAGIC || kind == unix.RAMFS_MAGIC {
		return "", fmt.Errorf("%q is %w: name a folder on a disk with -dir", filepath.Dir(dir), errInMemory)
	}
	model := runtime.GOARCH
	cpuinfo, _ := os.ReadFile("/proc/cpuinfo") // the model is a nicety
	if match := regexp.MustCompile(`model name\s*: (.+)`).FindSubmatch(cpuinfo); match != nil {
		model = string(match[1])
	}
	var system unix.Utsname
	if err := unix.Uname(&system); err != nil {
		return "", os.NewSyscallError("uname", err)
	}
	return fmt.Sprintf("%s, %d CPUs, Linux %s", model, runtime.NumCPU(), unix.ByteSliceToString(system.Release[:])), nil
}

// machineTime returns the ticks of all CPUs so far, and those of them in which the
// host of a virtual machine ran something else. They are 0 if they cannot be read.
func machineTime() (all, stolen float64) {
	stat, _ := os.ReadFile("/proc/stat")
	var user, nice, system, idle, disk, interrupts, softInterrupts float64
	_, _ = fmt.Sscan(string(stat), new(string), &user, &nice, &system, &idle, &disk, &interrupts, &softInterrupts, &stolen)
	return user + nice + system + idle + disk + interrupts + softInterrupts + stolen, stolen
}

// bypassCache is quicker for large writes, where the file system has it.
func bypassCache(file *os.File) { _, _ = unix.FcntlInt(file.Fd(), unix.F_SETFL, unix.O_DIRECT) }

func syncData(file *os.File) error {
	return os.NewSyscallError("fdatasync", unix.Fdatasync(int(file.Fd())))
}
