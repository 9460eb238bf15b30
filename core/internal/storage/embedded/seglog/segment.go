package seglog

import (
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	segmentPattern = "%015d-%016x.seg"
	spareSuffix    = ".spare"
)

// segment is one file. Its frames repeat the salt in its name, which tells them
// from those of the file's earlier lives and from any that a payload imitates.
type segment struct {
	base, salt uint64
	// frames are the good frames that span offsets. An offset of the segment
	// that none of them spans is lost.
	frames []extent
}

// extent is where the offsets from base up to end are in their file.
type extent struct {
	base, end      uint64
	position, size int64
}

func newSegment(base uint64) *segment {
	var salt [8]byte
	_, _ = rand.Read(salt[:]) // never fails
	return &segment{base: base, salt: binary.LittleEndian.Uint64(salt[:])}
}

func parseSegment(name string) (*segment, bool) {
	s := &segment{}
	_, err := fmt.Sscanf(name, segmentPattern, &s.base, &s.salt)
	return s, err == nil && s.name() == name
}

func (s *segment) name() string { return fmt.Sprintf(segmentPattern, s.base, s.salt) }

// framesFrom returns the frames that end beyond an offset.
func (s *segment) framesFrom(offset uint64) []extent {
	index, _ := slices.BinarySearchFunc(s.frames, offset, func(e extent, offset uint64) int {
		if e.end <= offset {
			return -1
		}
		return 1
	})
	return s.frames[index:]
}

// ending is how the frames of a file end.
type ending struct {
	// offset and position are beyond the last good frame.
	offset   uint64
	position int64
	fileSize int64
	// torn is whether a bad frame follows it.
	torn bool
	// continued is whether it says that there is a later segment.
	continued bool
}

// scan fills in s.frames. After a bad frame it tries every page, since good
// frames beyond it make the difference between damage and a torn write.
func (s *segment) scan(file vfs.File) (ending, error) {
	info, err := file.Stat()
	if err != nil {
		return ending{}, err
	}
	last := ending{offset: s.base, fileSize: info.Size()}
	buffer := make([]byte, headerSize)
	for position := int64(0); position < last.fileSize && !last.continued; position = max(position+pageSize, last.position) {
		data, err := readAt(file, buffer[:headerSize], position)
		if err != nil {
			return last, err
		}
		if len(data) < headerSize || parseHeader(data).salt != s.salt {
			continue
		}
		size := int(min(parseHeader(data).size(), last.fileSize-position))
		buffer = slices.Grow(buffer[:0], size)
		if data, err = readAt(file, buffer[:size], position); err != nil {
			return last, err
		}
		h, _, ok := checkFrame(data, s.salt)
		if !ok || h.base < last.offset || h.base >= offsetLimit {
			last.torn = true
			continue
		}
		if h.span > 0 {
			s.frames = append(s.frames, extent{h.base, h.end(), position, h.size()})
		}
		last = ending{offset: h.end(), position: position + h.size(), fileSize: last.fileSize, continued: h.kind == kindContinued}
	}
	return last, nil
}

// readAt fills as much of buffer as the file has.
func readAt(file vfs.File, buffer []byte, position int64) ([]byte, error) {
	n, err := file.ReadAt(buffer, position)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return buffer[:n], err
}
