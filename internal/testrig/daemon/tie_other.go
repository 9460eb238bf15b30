//go:build !linux

package daemon

import "os/exec"

// Tie does nothing: only Linux can tie a child to its parent's life.
func Tie(*exec.Cmd) {}
