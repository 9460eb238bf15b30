// Package fuzzing holds the properties that fuzz tests of many parsers share.
package fuzzing

import (
	"io"
	"reflect"
	"runtime/metrics"
	"testing"
)

// Frugal runs parse, and fails if that allocates out of all proportion to an input
// of this size. Other goroutines count too, so parse may get further tries.
func Frugal(t testing.TB, size int, parse func()) {
	t.Helper()
	const always, perByte, tries = 512 << 10, 2 << 10, 5
	var used uint64
	for range tries {
		before := allocated()
		parse()
		if used = allocated() - before; used <= always+perByte*uint64(size) {
			return
		}
	}
	t.Fatalf("an input of %d bytes takes %d", size, used)
}

func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// RoundTrip requires decode to be Frugal, and whatever it accepts to read the same
// once encode has written it. It returns that value, if there is one.
func RoundTrip[T any, D ~[]byte | ~string](t testing.TB, data D, decode func(D) (T, error), encode func(T) D) (first T, ok bool) {
	t.Helper()
	var err error
	if Frugal(t, len(data), func() { first, err = decode(data) }); err != nil {
		return first, false
	}
	encoded := encode(first)
	if second, err := decode(encoded); err != nil || !reflect.DeepEqual(first, second) {
		t.Fatalf("%+v was written as %q, which reads as %+v, %v", first, encoded, second, err)
	}
	return first, true
}

// InPieces returns a reader that gives no more than size+1 bytes at a time.
func InPieces(data []byte, size uint8) io.Reader { return &pieces{data, int(size) + 1} }

type pieces struct {
	rest []byte
	size int
}

func (p *pieces) Read(into []byte) (int, error) {
	if len(p.rest) == 0 {
		return 0, io.EOF
	}
	n := copy(into, p.rest[:min(p.size, len(p.rest))])
	p.rest = p.rest[n:]
	return n, nil
}
