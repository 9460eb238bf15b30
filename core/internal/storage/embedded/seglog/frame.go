package seglog

import (
	"encoding/binary"
	"hash/crc32"
	"unsafe"

	"github.com/weirmq/weir/core/internal/storage"
)

const (
	// pageSize aligns frames, so that writing one never touches another.
	pageSize   = 4096
	headerSize = 32

	// A longer append is split into several frames.
	maxFrameRecords = 1 << 16
	maxFrameBytes   = 4 << 20
	maxRecordBytes  = 1 << 30

	// offsetLimit is what a storage.Partition's offsets stay below.
	offsetLimit = 1 << 48
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// frameKind says why a frame was written. The values are stored.
type frameKind uint32

const (
	// kindRecords holds a record for each offset that it spans.
	kindRecords frameKind = 1
	// kindJump spans offsets that are never used. Every start writes one.
	kindJump frameKind = 2
	// kindSeal proves that the frame before it was written whole.
	kindSeal frameKind = 3
	// kindContinued proves that a later segment was made.
	kindContinued frameKind = 4
)

// header starts a frame. On disk it follows a checksum of itself and the body.
type header struct {
	salt   uint64
	base   uint64
	span   uint32
	length uint32
	kind   frameKind
}

func (h header) end() uint64 { return h.base + uint64(h.span) }

// size is what the frame takes up in its file.
func (h header) size() int64 { return roundUp(headerSize+int64(h.length), pageSize) }

func roundUp(n, unit int64) int64 { return (n + unit - 1) / unit * unit }

// frameRoom returns a size that the frame of records does not pass.
func frameRoom(records [][]byte) int {
	room := headerSize + pageSize
	for _, record := range records {
		room += binary.MaxVarintLen32 + len(record)
	}
	return room
}

// encodeFrame builds a padded frame in a buffer that has its frameRoom. It works
// out h.length itself.
func encodeFrame(buffer []byte, h header, records [][]byte) []byte {
	frame := buffer[:headerSize]
	for _, record := range records {
		frame = append(binary.AppendUvarint(frame, uint64(len(record))), record...)
	}
	used := len(frame)
	h.length = uint32(used - headerSize)
	binary.LittleEndian.PutUint64(frame[4:], h.salt)
	binary.LittleEndian.PutUint64(frame[12:], h.base)
	binary.LittleEndian.PutUint32(frame[20:], h.span)
	binary.LittleEndian.PutUint32(frame[24:], h.length)
	binary.LittleEndian.PutUint32(frame[28:], uint32(h.kind))
	binary.LittleEndian.PutUint32(frame, crc32.Checksum(frame[4:], castagnoli))
	frame = frame[:h.size()]
	clear(frame[used:])
	return frame
}

// alignedBuffer starts at a page, as a direct write needs.
func alignedBuffer(size int) []byte {
	buffer := make([]byte, size+pageSize)
	return buffer[-uintptr(unsafe.Pointer(&buffer[0]))%pageSize:]
}

// parseHeader reads a header that has yet to be checked.
func parseHeader(frame []byte) header {
	return header{
		salt:   binary.LittleEndian.Uint64(frame[4:]),
		base:   binary.LittleEndian.Uint64(frame[12:]),
		span:   binary.LittleEndian.Uint32(frame[20:]),
		length: binary.LittleEndian.Uint32(frame[24:]),
		kind:   frameKind(binary.LittleEndian.Uint32(frame[28:])),
	}
}

// checkFrame returns the header and body of the frame that data starts with, if
// it is whole and has the salt.
func checkFrame(data []byte, salt uint64) (h header, body []byte, ok bool) {
	if len(data) < headerSize {
		return h, nil, false
	}
	h = parseHeader(data)
	if h.salt != salt || int64(h.length) > int64(len(data)-headerSize) {
		return h, nil, false
	}
	data = data[:headerSize+int(h.length)]
	return h, data[headerSize:], crc32.Checksum(data[4:], castagnoli) == binary.LittleEndian.Uint32(data)
}

// appendRecords adds the records of a frame that are at or after from. They
// alias body.
func appendRecords(to []storage.Record, h header, body []byte, from uint64) ([]storage.Record, bool) {
	for offset := h.base; len(body) > 0; offset++ {
		size, n := binary.Uvarint(body)
		if n <= 0 || size > uint64(len(body)-n) || offset == h.end() {
			return to, false
		}
		end := n + int(size)
		if offset >= from {
			to = append(to, storage.Record{Offset: offset, Data: body[n:end:end]})
		}
		body = body[end:]
	}
	return to, true
}
