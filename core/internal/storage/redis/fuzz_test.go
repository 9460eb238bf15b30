package redis

import (
	"bytes"
	"errors"
	"slices"
	"testing"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/testrig/fuzzing"
)

// storedRun has zeros for the numbers that the script puts before a template.
func storedRun(entries ...storage.Entry) []byte {
	return append(make([]byte, 32), new(cutter).cut(entries)[0].encoded...)
}

func FuzzRun(f *testing.F) {
	f.Add(storedRun(storage.Entry{Tag: "a", Body: []byte("one")}, storage.Entry{Tag: "a"}, storage.Entry{Tag: "b", Body: []byte("three")}))
	f.Add(storedRun(storage.Entry{Tag: "a", Body: make([]byte, inlineBytes+1)}))
	f.Fuzz(func(t *testing.T, record []byte) {
		var r *run
		var err error
		if fuzzing.Frugal(t, len(record), func() { r, err = parseRun(record) }); err != nil {
			return
		}
		if r.end() <= r.seq {
			t.Fatalf("it runs from %d to %d", r.seq, r.end())
		}
		var bodies []byte
		for seq := r.seq; seq < r.end() && r.blob == ""; seq++ {
			bodies = append(bodies, r.entry(seq).Body...)
		}
		if !bytes.Equal(bodies, r.bodies) {
			t.Errorf("its entries have %q of %q", bodies, r.bodies)
		}
	})
}

func TestARunGetsNoRoomForEntriesThatItLacks(t *testing.T) {
	record := append(make([]byte, 32), 0xff, 0xff, 0)
	fuzzing.Frugal(t, len(record), func() {
		if _, err := parseRun(record); !errors.Is(err, storage.ErrCorrupt) {
			t.Errorf("got %v", err)
		}
	})
}

func FuzzHeaderAndPieces(f *testing.F) {
	f.Add(bytes.Repeat(putNumber(nil, 1), 30))
	f.Fuzz(func(t *testing.T, record []byte) {
		if h, err := parseHeader(storage.MailboxID{}, record); err == nil {
			if longer, err := parseHeader(storage.MailboxID{}, append(slices.Clip(record), 0xff)); err != nil || longer != h {
				t.Errorf("what follows %+v makes it %+v, %v", h, longer, err)
			}
		}
		if pieces := parsePieces(record); len(pieces) != (len(record)+23)/24 {
			t.Errorf("%d bytes are %d pieces", len(record), len(pieces))
		}
	})
}
