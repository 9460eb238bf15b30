//go:build !linux

package netloop

func newNative(target Target) (driver, error) { return newPortable(target), nil }
