package seglog

import (
	"errors"
	"io/fs"
	"log/slog"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/storage/embedded/disk"
)

const (
	// startJump is more than a frame can span, so that no offset is used twice
	// even if a damaged last frame was taken for a torn one.
	startJump = 1 << 20
	// missingJump does the same for last segments that have gone missing.
	missingJump = 1 << 32
)

// createPartition makes a folder with an empty first segment. From then on a
// partition always has one.
func createPartition(files vfs.FS, dir string) error {
	if err := disk.MakeDir(files, dir); err != nil {
		return err
	}
	file, err := files.Create(files.PathJoin(dir, newSegment(0).name()), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	return errors.Join(file.Close(), disk.SyncDir(files, dir))
}

// openPartition checks every frame, and readies the last segment for writing.
func openPartition(o Options, dir string) (*partition, error) {
	p := &partition{fs: o.FS, dir: dir, segmentSize: o.SegmentSize, reserve: o.Reserve}
	if err := p.list(); err != nil {
		return nil, err
	}
	var last ending
	for _, s := range p.segments {
		file, err := p.fs.Open(p.path(s.name()))
		if err != nil {
			return nil, err
		}
		last, err = s.scan(file)
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
	}
	if err := p.resume(last); err != nil {
		return nil, err
	}
	if last.torn {
		o.Logger.Warn("dropped a torn write at the end of the log", "partition", dir, "offset", last.offset)
	}
	p.reportLosses(o.Logger)
	return p, nil
}

func (p *partition) list() error {
	names, err := p.fs.List(p.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	slices.Sort(names)
	for _, name := range names {
		if s, ok := parseSegment(name); ok {
			p.segments = append(p.segments, s)
		} else if strings.HasSuffix(name, spareSuffix) {
			p.spares = append(p.spares, p.path(name))
		}
	}
	if len(p.segments) == 0 {
		return missing(p.path("*.seg"))
	}
	return nil
}

// resume writes the jump, which also overwrites the start of a torn frame.
func (p *partition) resume(last ending) error {
	s := p.segments[len(p.segments)-1]
	file, err := p.fs.OpenReadWrite(p.path(s.name()), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	p.writer = writer{segment: s, file: file, position: last.position, fileSize: last.fileSize}
	if p.fs == vfs.Default { // any other has to see every write
		p.writer.direct = newDirect()
		p.writer.direct.use(p.path(s.name()))
	}
	p.end = last.offset
	if last.continued {
		p.end += missingJump
		p.writer.next = newSegment(p.end)
	}
	// A killed process leaves frames and names that read well but are not synced.
	if err = errors.Join(file.SyncData(), disk.SyncDir(p.fs, p.dir)); err == nil {
		for again := true; again; again = p.reserve.Spend(err, true) {
			err = p.commit(kindJump, startJump, nil)
		}
	}
	if err != nil {
		return errors.Join(err, p.writer.close())
	}
	return nil
}

func (p *partition) reportLosses(log *slog.Logger) {
	expected := p.segments[0].base
	for _, s := range p.segments {
		for _, frame := range s.frames {
			if frame.base > expected {
				log.Warn("part of the log is damaged or missing", "partition", p.dir, "from", expected, "next", frame.base)
			}
			expected = frame.end
		}
	}
}
