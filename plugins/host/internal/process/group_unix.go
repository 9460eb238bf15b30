//go:build unix

package process

import (
	"os"
	"syscall"
)

func killGroup(leader *os.Process) {
	_ = syscall.Kill(-leader.Pid, syscall.SIGKILL)
	// It may have left its group.
	_ = leader.Kill()
}
