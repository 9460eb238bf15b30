//go:build unix && !linux

package process

import "syscall"

// apart keeps the terminal's Ctrl-C from the plugin.
func apart() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
