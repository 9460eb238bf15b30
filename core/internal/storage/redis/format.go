package redis

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
)

// A bucket is two hashes, "<prefix>:{<tag>}:boxes" and "<prefix>:{<tag>}:data".
//
//	boxes  "totals"        the format, the bucket's bytes and its count of writes
//	boxes  "buckets"       in the first bucket, how many there are
//	boxes  ID              a mailbox's header
//	data   ID              its reader's pieces, list of held entries, and state
//	data   ID, number      one of its runs
//	data   "h", ID, Seq    one of its held entries
//	data   "b", blob ID    a blob: the bodies of a run, which mailboxes may share
//	data   "u", blob ID    how many runs use that blob, and its size
//
// A mailbox's runs are numbered without gaps, and each says how many entries and
// bytes came before it, so any place is found by a binary search. An entry in
// flight is not copied: a piece names a range of Seqs and keeps their run.
//
// Numbers are little-endian doubles, as Lua has no others.
const totalsField = "totals"

func runField(id storage.MailboxID, number uint64) string { return string(putNumber(id[:], number)) }

func blobField(id string) string { return "b" + id }

func heldField(id storage.MailboxID, seq uint64) string {
	return "h" + string(putWide(id[:], seq))
}

func putNumber[N int | int64 | uint64](dst []byte, n N) []byte {
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(float64(n)))
}

func putCount(dst []byte, n int) []byte { return binary.LittleEndian.AppendUint32(dst, uint32(n)) }

// putWide appends a number that a double cannot hold, as its high and low half.
func putWide(dst []byte, n uint64) []byte {
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(dst, uint32(n>>32)), uint32(n))
}

// putMarkName appends what a partition's mark starts with. The first byte is rare
// in Positions, which speeds the search.
func putMarkName(dst []byte, partition int) []byte {
	return binary.LittleEndian.AppendUint16(append(dst, 0xff), uint16(partition))
}

// fields reads what a script has packed. After the data ends it returns zeros.
type fields struct {
	rest  []byte
	short bool
}

func (f *fields) take(n int) []byte {
	if n < 0 || n > len(f.rest) {
		f.rest, f.short = nil, true
		return make([]byte, 8)
	}
	data := f.rest[:n:n]
	f.rest = f.rest[n:]
	return data
}

func (f *fields) more() bool { return len(f.rest) > 0 }

func (f *fields) byte() byte { return f.take(1)[0] }

func (f *fields) count() int { return int(binary.LittleEndian.Uint32(f.take(4))) }

func (f *fields) wide() uint64 { return uint64(uint32(f.count()))<<32 | uint64(uint32(f.count())) }

func (f *fields) number() uint64 {
	return uint64(max(0, math.Float64frombits(binary.LittleEndian.Uint64(f.take(8)))))
}

func (f *fields) err() error {
	if f.short {
		return damaged("a record ends early")
	}
	return nil
}

func damaged(what string) error { return failure(fmt.Errorf("%s: %w", what, storage.ErrCorrupt)) }

// header is what Go needs of a mailbox's header.
type header struct {
	usage      storage.Usage
	epoch, end uint64
	// untidy says that runs without entries are yet to be deleted.
	untidy bool
}

// parseHeader follows open in lua/mailbox.lua.
func parseHeader(id storage.MailboxID, record []byte) (header, error) {
	f := fields{rest: record}
	kind, epoch := storage.Kind(f.byte()), f.wide()
	f.take(5 * 8)
	endSeq, endRun, endCount, endBytes, _, firstAt := f.number(), f.number(), f.number(), f.number(), f.number(), f.number()
	f.take(8)
	firstRun, headCount, headBytes, swept := f.number(), f.number(), f.number(), f.number()
	f.take(3 * 8)
	firstBytes, _, lent := f.number(), f.number(), f.number()

	h := header{epoch: epoch, end: endSeq, untidy: swept < firstRun, usage: storage.Usage{
		Mailbox: storage.Mailbox{ID: id, Kind: kind},
		Waiting: int(endCount - headCount), WaitingBytes: int64(endBytes - headBytes), DeliveredBytes: int64(headBytes - firstBytes - lent),
	}}
	if firstRun < endRun {
		h.usage.Oldest = time.UnixMilli(int64(firstAt))
	}
	return h, f.err()
}

// piece is a range of Seqs in flight, all in one run.
type piece struct{ run, from, to uint64 }

func parsePieces(record []byte) (pieces []piece) {
	for f := (fields{rest: record}); f.more(); {
		pieces = append(pieces, piece{f.number(), f.number(), f.number()})
	}
	return pieces
}
