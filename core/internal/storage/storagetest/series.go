package storagetest

import (
	"bytes"
	"slices"

	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
)

// SeriesOf returns the Series for entries whose Positions and Tags count up.
func SeriesOf(entries []storage.Entry) storage.Series {
	series := storage.Series{First: entries[0]}
	for _, entry := range entries[1:] {
		series.More = pack.Bytes(append(series.More, 1), entry.Body)
	}
	return series
}

func storeSeries(f *fixture, rest func()) {
	m, want := f.mailbox(storage.Stream), make([]storage.Entry, 1000)
	for i := range want {
		want[i] = storage.Entry{Position: uint64(i + 1), Tag: string([]byte{'t', byte(i >> 8), byte(i)}), Body: pattern(i/3, i%600)}
	}
	// The third repeats the end of the second.
	for _, part := range [][]storage.Entry{want[:400], want[400:900], want[899:950], want[950:]} {
		series := []storage.Series{SeriesOf(part[:1]), SeriesOf(part[1:])}
		f.must(f.Store.Append(f.ctx, 0, m.now, []storage.Addition{{Mailbox: m.name, Series: series}}))
		clear(series)
	}
	rest()
	same := func(a, b storage.Entry) bool { return a.Tag == b.Tag && bytes.Equal(a.Body, b.Body) }
	if got := m.entries(0, 300, 1<<20); !slices.EqualFunc(got, want, same) {
		f.Fatalf("the %d entries read are not the %d of the Series", len(got), len(want))
	}
}
