package native

import (
	"errors"
	"fmt"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// The kinds of frame in native.proto.
const (
	kindRequest = iota + 1
	kindResponse
	kindError
	kindCancel
	kindPing
	kindPong
)

// The numbers of the fields in native.proto.
const (
	fieldFrames = 1

	fieldKind     = 1
	fieldID       = 2
	fieldCall     = 3
	fieldBody     = 4
	fieldTimeout  = 5
	fieldLogLevel = 6
)

const (
	largestBody = 1 << 30
	// fullBatch is the size past which a batch takes no further frame.
	fullBatch = 1 << 20
	// longestHead is the most that a frame takes beside its body.
	longestHead = 64
)

// ErrProtocol is the Cause when the other side sent what native.proto forbids.
var ErrProtocol = errors.New("it broke the plugin protocol")

var errMalformed = fmt.Errorf("%w: it sent something that is not a Batch", ErrProtocol)

// frame is a Frame. It is coded by hand so that bodies are read in place.
type frame struct {
	kind, id, call, timeoutMs uint64
	logLevel                  int64
	body                      []byte
}

// encodeBatch encodes as many frames as make a batch, and returns the others.
func encodeBatch(frames []frame) (batch []byte, rest []frame) {
	count, size := 0, 0
	for ; count < len(frames) && size < fullBatch; count++ {
		size += longestHead + len(frames[count].body)
	}
	batch = make([]byte, 0, size)
	var room [longestHead]byte
	for _, f := range frames[:count] {
		head := appendNumber(room[:0], fieldKind, f.kind)
		head = appendNumber(head, fieldID, f.id)
		head = appendNumber(head, fieldCall, f.call)
		head = appendNumber(head, fieldTimeout, f.timeoutMs)
		head = appendNumber(head, fieldLogLevel, protowire.EncodeZigZag(f.logLevel))
		head = appendLength(head, fieldBody, len(f.body))
		batch = appendLength(batch, fieldFrames, len(head)+len(f.body))
		batch = append(append(batch, head...), f.body...)
	}
	return batch, frames[count:]
}

func appendNumber(data []byte, field protowire.Number, value uint64) []byte {
	if value == 0 {
		return data
	}
	return protowire.AppendVarint(protowire.AppendTag(data, field, protowire.VarintType), value)
}

func appendLength(data []byte, field protowire.Number, length int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(data, field, protowire.BytesType), uint64(length))
}

// decodeBatch yields the frames of a batch, whose bodies point into it.
func decodeBatch(batch []byte) iter.Seq2[frame, error] {
	return func(yield func(frame, error) bool) {
		for len(batch) > 0 {
			field, _, content, size := readField(batch)
			if size < 0 {
				yield(frame{}, errMalformed)
				return
			}
			if batch = batch[size:]; field == fieldFrames && !yield(decodeFrame(content)) {
				return
			}
		}
	}
}

func decodeFrame(data []byte) (f frame, err error) {
	for len(data) > 0 {
		field, number, content, size := readField(data)
		if size < 0 {
			return frame{}, errMalformed
		}
		switch data = data[size:]; field {
		case fieldKind:
			f.kind = number
		case fieldID:
			f.id = number
		case fieldCall:
			f.call = number
		case fieldBody:
			f.body = content
		case fieldTimeout:
			f.timeoutMs = number
		case fieldLogLevel:
			f.logLevel = protowire.DecodeZigZag(number)
		}
	}
	return f, nil
}

// readField reads a field of any type. Its size is negative if it is malformed.
func readField(data []byte) (field protowire.Number, number uint64, content []byte, size int) {
	field, wireType, tagSize := protowire.ConsumeTag(data)
	if tagSize < 0 {
		return 0, 0, nil, tagSize
	}
	switch data = data[tagSize:]; wireType {
	case protowire.VarintType:
		number, size = protowire.ConsumeVarint(data)
	case protowire.BytesType:
		content, size = protowire.ConsumeBytes(data)
	default:
		size = protowire.ConsumeFieldValue(field, wireType, data)
	}
	if size < 0 {
		return 0, 0, nil, size
	}
	return field, number, content, tagSize + size
}
