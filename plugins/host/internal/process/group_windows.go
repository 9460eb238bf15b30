package process

import (
	"os"
	"syscall"
)

// apart keeps the console's Ctrl-C from the plugin.
func apart() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func killGroup(leader *os.Process) { _ = leader.Kill() }
