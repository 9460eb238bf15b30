//go:build !unix

package proc

import "math"

// DescriptorLimit returns how many files this process may have open.
func DescriptorLimit() int { return math.MaxInt32 }
