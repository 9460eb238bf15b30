//go:build !linux

package proc

import (
	"errors"
	"fmt"
)

// Read returns the usage of a process on this machine.
func Read(int) (Usage, error) {
	return Usage{}, fmt.Errorf("a process can be measured only on Linux: %w", errors.ErrUnsupported)
}
