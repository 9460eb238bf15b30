package dispatch

import "hash/crc32"

// Place returns which of n partitions or shards a name belongs to. Stored logs
// depend on it: never change it.
func Place(name string, n int) int {
	if n == 1 {
		return 0
	}
	return int(crc32.ChecksumIEEE([]byte(name)) % uint32(n))
}
