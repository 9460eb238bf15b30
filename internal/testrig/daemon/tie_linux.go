package daemon

import (
	"os/exec"
	"syscall"
)

// tie makes a child end with this program, even if that is killed or times out,
// when no cleanup runs.
func tie(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
