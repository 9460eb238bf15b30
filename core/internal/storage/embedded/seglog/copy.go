package seglog

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var partitionPath = regexp.MustCompile(`^[a-z0-9-]{1,100}/[0-9]{1,9}/$`)

// Copy is the log's files as they were at one moment. Appends and trims go on beside it.
type Copy struct {
	Files      []File
	opened     []io.Closer
	partitions []*partition
}

// File is one file of a Copy. Its Path has slashes, and starts in the log's folder.
type File struct {
	Path    string
	Content io.Reader
}

// IsPath reports whether a File can have this Path.
func IsPath(name string) bool {
	dir, file := path.Split(name)
	_, isSegment := parseSegment(file)
	return name == catalogName || isSegment && partitionPath.MatchString(dir)
}

// Copy waits for the appends that are under way. The Copy must be closed.
func (l *Log) Copy(ctx context.Context) (*Copy, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	catalog, err := json.Marshal(l.counts)
	if err != nil {
		return nil, err
	}
	c := &Copy{Files: []File{{catalogName, strings.NewReader(string(catalog) + "\n")}}}
	for _, name := range slices.Sorted(maps.Keys(l.counts)) {
		if err := l.openAll(ctx, name); err != nil {
			return nil, errors.Join(err, c.Close())
		}
		for index, p := range l.open[name] {
			p.writing.Lock()
			defer p.writing.Unlock() // all partitions are cut at the same moment
			if err := c.add(p, path.Join(name, strconv.Itoa(index))); err != nil {
				return nil, errors.Join(err, c.Close())
			}
		}
	}
	return c, nil
}

// add opens a partition's files, which can then be read even once they are trimmed.
func (c *Copy) add(p *partition, dir string) error {
	p.trimming.RLock()
	defer p.trimming.RUnlock()
	p.copies.Add(1)
	c.partitions = append(c.partitions, p)
	for _, s := range p.segments { // nothing changes them without writing or trimming
		file, err := p.fs.Open(p.path(s.name()))
		if err != nil {
			return err
		}
		var last extent
		if len(s.frames) > 0 {
			last = s.frames[len(s.frames)-1]
		}
		c.opened = append(c.opened, file)
		c.Files = append(c.Files, File{path.Join(dir, s.name()), io.NewSectionReader(file, 0, last.position+last.size)})
	}
	return nil
}

// Close lets go of the files.
func (c *Copy) Close() (err error) {
	for _, file := range c.opened {
		err = errors.Join(err, file.Close())
	}
	for _, p := range c.partitions {
		p.copies.Add(-1)
	}
	return err
}
