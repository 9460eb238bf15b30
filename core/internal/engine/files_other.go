//go:build !unix

package engine

import "math"

func openFileLimit() uint64 { return math.MaxUint64 }
