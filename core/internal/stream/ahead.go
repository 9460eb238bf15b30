package stream

import (
	"bytes"

	"github.com/weirmq/weir/core/internal/fifo"
	"github.com/weirmq/weir/core/internal/storage"
)

const (
	// Beyond these, additions are left to be read from the Store.
	aheadEntries = 8192
	aheadBytes   = 1 << 20

	// What a slow reader keeps.
	compactEntries = 32
	compactBytes   = 32 << 10
)

// ahead is a gapless stretch of a mailbox, from the reader's place up to limit.
type ahead struct {
	chunks       fifo.Queue[[]storage.Entry]
	count, bytes int
	limit        uint64
	// fresh says that it has grown since it was compacted.
	fresh bool
}

func (a *ahead) full() bool { return a.count >= aheadEntries || a.bytes >= aheadBytes }

// low reports whether it is time to read on.
func (a *ahead) low() bool { return a.count < aheadEntries/8 && a.bytes < aheadBytes/4 }

// extend takes what it lacks of entries, which are all that the mailbox has from
// start up to end. It takes nothing if that would leave a gap.
func (a *ahead) extend(start, end uint64, entries []storage.Entry) {
	if start > a.limit || end <= a.limit {
		return
	}
	for len(entries) > 0 && entries[0].Seq < a.limit {
		entries = entries[1:]
	}
	a.limit = end
	if len(entries) == 0 {
		return
	}
	a.fresh = true
	a.chunks.Push(entries)
	a.count += len(entries)
	for i := range entries {
		a.bytes += len(entries[i].Body)
	}
}

func (a *ahead) peek() *storage.Entry {
	if a.count == 0 {
		return nil
	}
	return &(*a.chunks.At(0))[0]
}

func (a *ahead) take() *storage.Entry {
	chunk := a.chunks.At(0)
	e := &(*chunk)[0]
	if *chunk = (*chunk)[1:]; len(*chunk) == 0 {
		a.chunks.Pop()
	}
	a.count--
	a.bytes -= len(e.Body)
	return e
}

// place returns a Seq beyond every entry taken, and not beyond any other.
func (a *ahead) place() uint64 {
	if e := a.peek(); e != nil {
		return e.Seq
	}
	return a.limit
}

// compact keeps copies of the first few entries and forgets the rest. An entry
// is a slice of a whole batch, which it would otherwise keep in memory.
func (a *ahead) compact() {
	start := a.place()
	var kept []storage.Entry
	for size := 0; a.count > 0 && len(kept) < compactEntries; {
		if size += len(a.peek().Body); size > compactBytes {
			break
		}
		e := *a.take()
		e.Body = bytes.Clone(e.Body)
		kept = append(kept, e)
	}
	end := a.place()
	*a = ahead{limit: start}
	a.extend(start, end, kept)
	a.fresh = false
}
