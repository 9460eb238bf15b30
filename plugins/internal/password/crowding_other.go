//go:build !linux

package password

import "time"

// Crowding runs work. Here it cannot tell how long others kept that from a processor.
func Crowding(work func()) time.Duration {
	work()
	return 0
}
