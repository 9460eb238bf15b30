//go:build !linux

package weir

import "os/exec"

// dieWithTest does nothing: only Linux can tie a child to its parent's life.
func dieWithTest(*exec.Cmd) {}
