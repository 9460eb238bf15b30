//go:build !linux

package netloop

import "errors"

// Listen works only on Linux.
func Listen(int, func(*Conn) Handler) (*Loop, error) { return nil, errors.ErrUnsupported }

func newNative(targets []Target) (driver, error) { return newPortable(targets), nil }
