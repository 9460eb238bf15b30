//go:build !linux

package proc

import (
	"errors"
	"fmt"
)

var errNeedsLinux = fmt.Errorf("a process can be measured only on Linux: %w", errors.ErrUnsupported)

// Read returns the usage of a process on this machine.
func Read(int) (Usage, error) { return Usage{}, errNeedsLinux }

// ReadFamily returns the usage of a process together with all its descendants.
func ReadFamily(int) (Family, error) { return Family{}, errNeedsLinux }
