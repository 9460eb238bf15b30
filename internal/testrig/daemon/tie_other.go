//go:build !linux

package daemon

import "os/exec"

// tie does nothing: only Linux can tie a child to its parent's life.
func tie(*exec.Cmd) {}
