package weir

import (
	"os/exec"
	"syscall"
)

// dieWithTest ends the child even if the test binary is killed or times out,
// when no cleanup runs.
func dieWithTest(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
