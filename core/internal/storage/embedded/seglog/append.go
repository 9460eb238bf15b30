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
	growthStep    = 1 << 20
	maxKeptBuffer = 2 << 20
)

var zeros [64 << 10]byte

// writer is the state of the segment being written. It moves on only after a
// sync, so whatever a failure left behind is overwritten by the next frame.
type writer struct {
	segment            *segment
	file               vfs.File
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
	if err := p.write(kind, span, records); err != nil {
		return err
	}
	if err := w.file.SyncData(); err != nil {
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

// write puts a frame after the last durable one.
func (p *partition) write(kind frameKind, span uint32, records [][]byte) error {
	w := &p.writer
	frame := encodeFrame(w.buffer, header{salt: w.segment.salt, base: p.end, span: span, kind: kind}, records)
	if cap(frame) <= maxKeptBuffer {
		w.buffer = frame
	}
	if _, err := w.file.WriteAt(frame, w.position); err != nil {
		return err
	}
	w.written = int64(len(frame))
	if end := w.position + w.written; end > w.fileSize {
		w.fileSize = end
		w.grow(min(roundUp(end, growthStep), roundUp(p.segmentSize, pageSize)))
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
	_ = p.write(kindContinued, 0, nil)
	_ = w.file.Close()
	*w = writer{segment: w.next, file: file, fileSize: info.Size(), buffer: w.buffer}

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
