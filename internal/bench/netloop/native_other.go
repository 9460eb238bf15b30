//go:build !linux

package netloop

func newNative(targets []Target) (driver, error) { return newPortable(targets), nil }
