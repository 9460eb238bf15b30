package process

import "syscall"

// apart keeps the terminal's Ctrl-C from the plugin. The signal at the broker's
// death ends even a plugin that hangs, or does not watch its input.
func apart() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
