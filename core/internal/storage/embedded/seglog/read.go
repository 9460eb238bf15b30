package seglog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/weirmq/weir/core/internal/storage"
)

// Read implements storage.Partition.
func (p *partition) Read(ctx context.Context, from uint64, maxBytes int) ([]storage.Record, uint64, error) {
	records, err := p.await(ctx, from, maxBytes)
	if err != nil {
		return nil, from, err
	}
	if len(records) > 0 {
		return records, records[len(records)-1].Offset + 1, nil
	}

	p.trimming.RLock()
	defer p.trimming.RUnlock()
	s, frames, err := p.locate(ctx, from, maxBytes)
	if err != nil {
		return nil, from, err
	}
	return p.readFrames(s, frames, from, maxBytes)
}

// await waits until the partition ends beyond from, and returns what is in
// memory there.
func (p *partition) await(ctx context.Context, from uint64, maxBytes int) ([]storage.Record, error) {
	for {
		p.mu.Lock()
		records, err := p.unread.read(from, maxBytes), p.check(ctx)
		if len(records) == 0 {
			records = p.tail.read(from, maxBytes)
		}
		if err != nil || from < p.end {
			p.mu.Unlock()
			return records, err
		}
		if p.grown == nil {
			p.grown = make(chan struct{})
		}
		grown := p.grown
		p.mu.Unlock()
		select {
		case <-grown:
		case <-ctx.Done():
		}
	}
}

// locate returns frames of one segment that follow each other without a loss,
// starting with the one that spans from.
func (p *partition) locate(ctx context.Context, from uint64, maxBytes int) (*segment, []extent, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.check(ctx); err != nil {
		return nil, nil, err
	}
	lost := &storage.LostError{From: from, Next: p.end, Where: p.dir}
	for _, s := range p.segments {
		if s.base <= from {
			lost.Where = p.path(s.name())
		}
		frames := s.framesFrom(from)
		if len(frames) == 0 {
			continue
		}
		if frames[0].base > from {
			lost.Next = frames[0].base
			break
		}
		count := 1
		for count < len(frames) && frames[count].base == frames[count-1].end && frames[count].position-frames[0].position < int64(maxBytes) {
			count++
		}
		return s, frames[:count], nil
	}
	return nil, nil, lost
}

// readFrames reads frames from their file, and checks them again.
func (p *partition) readFrames(s *segment, frames []extent, from uint64, maxBytes int) ([]storage.Record, uint64, error) {
	path, start, last := p.path(s.name()), frames[0].position, frames[len(frames)-1]
	file, err := p.fs.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, from, &storage.LostError{From: from, Next: last.end, Where: path}
	}
	if err != nil {
		return nil, from, fmt.Errorf("read the log: %w", err)
	}
	data, err := readAt(file, make([]byte, last.position+last.size-start), start)
	_ = file.Close() // nothing was written
	if err != nil {
		return nil, from, fmt.Errorf("read %q: %w", path, err)
	}

	var records []storage.Record
	next := from
	for _, frame := range frames {
		h, body, ok := checkFrame(data[min(frame.position-start, int64(len(data))):], s.salt)
		more := records
		if ok = ok && h.base == frame.base; ok {
			more, ok = appendRecords(records, h, body, from)
		}
		if !ok && next == from {
			return nil, from, &storage.LostError{From: from, Next: frame.end, Where: path}
		}
		if !ok {
			break
		}
		records, next = more, frame.end
	}
	if cut := upTo(records, maxBytes); len(cut) < len(records) {
		p.keepUnread(records[len(cut):])
		return slices.Clip(cut), records[len(cut)].Offset, nil
	}
	return records, next, nil
}

// keepUnread spares the next Read from reading and checking a long frame again.
func (p *partition) keepUnread(records []storage.Record) {
	var unread tail
	for i, record := range records {
		if record.Offset != records[0].Offset+uint64(i) { // a jump
			break
		}
		unread.records, unread.bytes = append(unread.records, record), unread.bytes+len(record.Data)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.unread = unread
}
