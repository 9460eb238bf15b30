package seglog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/storage/embedded/disk"
)

const (
	growthStep    = 256 << 10
	maxKeptBuffer = 3 * maxFrameBytes / 2
	// From this size, a frame gains nothing from zeros written ahead of it.
	largeFrame = 64 << 10
)

var zeros [64 << 10]byte

// writer is the state of the segment being written. It moves on only after a
// sync, so whatever a failure left behind is overwritten by the next frame.
type writer struct {
	segment            *segment
	file               vfs.File
	direct             *direct // nil where there is none
	position, fileSize int64
	buffer             []byte
	// written is the size of the frame at position.
	written int64
	// next is a segment that may already have its name. Until the move to it is
	// complete, the old one must take no more offsets.
	next *segment
}

// Append implements storage.Partition.
func (p *partition) Append(ctx context.Context, records [][]byte) (uint64, error) {
	if len(records) == 0 {
		return 0, errors.New("an append needs at least one record")
	}
	for _, record := range records {
		if len(record) == 0 || len(record) > maxRecordBytes {
			return 0, fmt.Errorf("a log record has 1 to %d bytes, not %d", maxRecordBytes, len(record))
		}
	}
	p.writing.Lock()
	defer p.writing.Unlock()
	if err := p.refillReserve(); err != nil {
		return 0, err
	}
	for len(records) > 0 {
		if err := p.check(ctx); err != nil {
			return 0, err
		}
		count := frameCount(records)
		if err := p.commit(kindRecords, uint32(count), records[:count]); err != nil {
			return 0, fmt.Errorf("append to %q: %w", p.dir, err)
		}
		records = records[count:]
	}
	return p.end, nil
}

// frameCount returns how many of the records go in one frame.
func frameCount(records [][]byte) int {
	bytes := 0
	for count, record := range records {
		if bytes += len(record); count == maxFrameRecords || count > 0 && bytes > maxFrameBytes {
			return count
		}
	}
	return len(records)
}

// commit makes a frame durable, and only then shows it to readers.
func (p *partition) commit(kind frameKind, span uint32, records [][]byte) error {
	w := &p.writer
	if w.position >= p.segmentSize || w.next != nil {
		if err := p.rotate(); err != nil {
			return err
		}
	}
	if err := w.store(p.encode(kind, span, records), p.segmentSize); err != nil {
		return err
	}
	frame := extent{p.end, p.end + uint64(span), w.position, w.written}
	w.position += w.written

	p.mu.Lock()
	defer p.mu.Unlock()
	w.segment.frames = append(w.segment.frames, frame)
	p.tail.add(frame.base, records)
	p.end = frame.end
	p.wake()
	return nil
}

// encode returns the next frame, which is valid until the next call.
func (p *partition) encode(kind frameKind, span uint32, records [][]byte) []byte {
	w := &p.writer
	frame := encodeFrame(w.bufferFor(frameRoom(records)), header{salt: w.segment.salt, base: p.end, span: span, kind: kind}, records)
	w.written = int64(len(frame))
	return frame
}

func (w *writer) bufferFor(room int) []byte {
	if room >= largeFrame && room <= maxKeptBuffer {
		if buffer := w.direct.largeBuffer(); buffer != nil {
			return buffer
		}
	}
	if room > maxKeptBuffer {
		return alignedBuffer(room)
	}
	if room > len(w.buffer) {
		w.buffer = alignedBuffer(min(2*room, maxKeptBuffer))
	}
	return w.buffer
}

// store durably puts a frame after the last durable one.
func (w *writer) store(frame []byte, segmentSize int64) error {
	end := w.position + int64(len(frame))
	if end <= w.fileSize || len(frame) >= largeFrame {
		if end > w.fileSize {
			w.direct.reserve(max(end, segmentSize))
		}
		if w.direct.write(frame, w.position) {
			w.fileSize = max(w.fileSize, end)
			return nil
		}
	}
	if err := w.write(frame, segmentSize); err != nil {
		return err
	}
	return w.file.SyncData()
}

// write puts a frame there through the page cache, and does not sync it.
func (w *writer) write(frame []byte, segmentSize int64) error {
	if _, err := w.file.WriteAt(frame, w.position); err != nil {
		return err
	}
	if end := w.position + int64(len(frame)); end > w.fileSize {
		if w.fileSize = end; len(frame) < largeFrame {
			w.grow(min(roundUp(end, growthStep), roundUp(segmentSize, pageSize)))
		}
	}
	return nil
}

// grow writes zeros ahead, so that the coming syncs have no metadata to store.
// A disk without room for them only loses that gain.
func (w *writer) grow(size int64) {
	for w.fileSize < size {
		piece := zeros[:min(size-w.fileSize, int64(len(zeros)))]
		if _, err := w.file.WriteAt(piece, w.fileSize); err != nil {
			return
		}
		w.fileSize += int64(len(piece))
	}
}

func (w *writer) close() error {
	w.direct.close()
	return w.file.Close()
}

// rotate moves on to a new segment. After a failure it can be called again.
func (p *partition) rotate() error {
	w := &p.writer
	if w.next == nil {
		w.next = newSegment(p.end)
	}
	path := p.path(w.next.name())
	if err := p.reuseSpare(path); err != nil {
		return err
	}
	file, err := p.fs.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err == nil {
		err = disk.SyncDir(p.fs, p.dir)
	}
	if err != nil {
		return errors.Join(err, file.Close())
	}
	// The old file's frames are durable. This one only helps to notice that the
	// new file has gone missing, and is not worth a sync.
	_ = w.write(p.encode(kindContinued, 0, nil), p.segmentSize)
	_ = w.file.Close()
	*w = writer{segment: w.next, file: file, direct: w.direct, fileSize: info.Size(), buffer: w.buffer}
	w.direct.use(path)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.segments = append(p.segments, w.segment)
	return nil
}

// reuseSpare moves a spare file to path, if there is one and path is free.
func (p *partition) reuseSpare(path string) error {
	if _, err := p.fs.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	p.mu.Lock()
	var spare string
	if len(p.spares) > 0 {
		spare = p.spares[0]
	}
	p.mu.Unlock()
	if spare == "" {
		return nil
	}
	if err := p.fs.Rename(spare, path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.spares = p.spares[1:]
	return nil
}
