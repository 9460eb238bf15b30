//go:build !unix

package wasm

func reserve(uint64) []byte { return nil }

func commit([]byte) bool { return false }

func unreserve([]byte) {}
