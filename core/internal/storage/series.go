package storage

import (
	"encoding/binary"
	"iter"
	"strings"
)

// Series is entries that follow each other in a log record, as they lie there. A
// Store can copy them to a backlog with next to no work for each.
type Series struct {
	First Entry
	// More has the bodies of the others, each after a byte to pass over and its
	// length as a varint. Each has the Position after the one before it, and the
	// next Tag: the same but for the last two bytes, which count up, big-endian.
	More []byte
}

// CutBody splits the first body off a Series's More.
func CutBody(more []byte) (body, rest []byte) {
	length, start := uint64(more[1]), 2
	if length >= 0x80 {
		length, start = binary.Uvarint(more[1:])
		start++
	}
	end := start + int(length)
	return more[start:end:end], more[end:]
}

// AppendLaterTag appends the Tag that comes so many places after tag in a Series.
func AppendLaterTag(to []byte, tag string, places int) []byte {
	to = append(to, tag...)
	count := to[len(to)-2:]
	binary.BigEndian.PutUint16(count, binary.BigEndian.Uint16(count)+uint16(places))
	return to
}

// later yields the bodies after the first, each with its place.
func (s *Series) later() iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		var body []byte
		for place, more := 1, s.More; len(more) > 0; place++ {
			if body, more = CutBody(more); !yield(place, body) {
				return
			}
		}
	}
}

// Unroll turns the Series of additions into Entries.
func Unroll(additions []Addition) {
	for i := range additions {
		additions[i].Unroll()
	}
}

// Unroll turns its Series, if it has any, into Entries.
func (a *Addition) Unroll() {
	if len(a.Series) == 0 {
		return
	}
	count, tagBytes := len(a.Series), 0
	for _, s := range a.Series {
		for range s.later() {
			count, tagBytes = count+1, tagBytes+len(s.First.Tag)
		}
	}
	var tags strings.Builder // lets all share one allocation
	tags.Grow(tagBytes)
	entries, tag := make([]Entry, 0, count), make([]byte, 0, 32)
	for _, s := range a.Series {
		entries = append(entries, s.First)
		for place, body := range s.later() {
			tags.Write(AppendLaterTag(tag, s.First.Tag, place))
			entries = append(entries, Entry{Position: s.First.Position + uint64(place), Tag: tags.String()[tags.Len()-len(s.First.Tag):], Body: body})
		}
	}
	a.Entries, a.Series = entries, nil
}
