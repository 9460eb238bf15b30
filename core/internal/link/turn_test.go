package link

import "testing"

// script is a Port that always has a byte to read, and bulk more, and counts its
// calls. As a Handler it answers each read with so many pieces of a hundred bytes.
type script struct {
	link                        *Link
	bulk, pieces, reads, writes int
}

func (s *script) attach(k *Link) error { s.link = k; return nil }
func (s *script) hasEnded() bool       { return false }
func (s *script) finish()              {}
func (s *script) Close()               {}
func (s *script) Drained()             {}
func (s *script) Lost(error)           {}

func (s *script) read([]byte) (n int, more bool, err error) {
	s.reads++
	return 1 + s.bulk, true, nil
}

func (s *script) write(_ [][]byte, tail []byte) (int, error) {
	s.writes++
	return len(tail), nil
}

func (s *script) Receive(data []byte) int {
	for range s.pieces {
		s.link.Queue(append(s.link.Buffer(), make([]byte, 100)...))
	}
	return len(data)
}

func turnWith(scripts []*script) {
	loop := NewLoop()
	defer loop.Close()
	for _, s := range scripts {
		loop.Add(s, nil, func(*Link) Handler { return s }, func() {})
		s.link.onReadable()
	}
	loop.Read()
	loop.Flush()
}

func publishers(count int) (all []*script) {
	for range count {
		all = append(all, &script{pieces: 64})
	}
	return all
}

func TestATurnReadsAndWritesEachLinkOnce(t *testing.T) {
	scripts := publishers(100)
	turnWith(scripts)
	for i, s := range scripts {
		if s.reads != 1 || s.writes != 1 {
			t.Fatalf("link %d had %d reads and %d writes", i, s.reads, s.writes)
		}
	}
}

func TestALinkThatWaitsForAnswersKeepsUpWithManyOthers(t *testing.T) {
	const others = 4 * eagerEvery
	subscriber := &script{pieces: eagerBytes/100 + 1}
	turnWith(append([]*script{subscriber}, publishers(others)...))
	// It has its own go, and those among the others' reads and then their writes.
	if want := 1 + 2*others/eagerEvery; subscriber.reads != want || subscriber.writes != want {
		t.Errorf("%d reads and %d writes, want %d of each", subscriber.reads, subscriber.writes, want)
	}
}

func TestAPublisherThatHearsItselfCannotProlongATurn(t *testing.T) { // Isolated
	echo := &script{bulk: turnBytes / 4, pieces: eagerBytes/100 + 1}
	turnWith(append([]*script{echo}, publishers(turnLinks-1)...))
	if read := echo.reads * echo.bulk; read > turnBytes {
		t.Errorf("one turn read %d bytes of it, and may read %d", read, turnBytes)
	}
}
