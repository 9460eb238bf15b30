//go:build !linux

package seglog

// direct has nothing to do here: every frame is written and then synced.
type direct struct{}

func newDirect() *direct                 { return nil }
func (*direct) use(string)               {}
func (*direct) reserve(int64)            {}
func (*direct) largeBuffer() []byte      { return nil }
func (*direct) write([]byte, int64) bool { return false }
func (*direct) close()                   {}
