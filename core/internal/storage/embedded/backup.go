package embedded

import (
	"context"
	"errors"
	"io"

	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage/embedded/archive"
	"github.com/weirmq/weir/core/internal/storage/embedded/disk"
	"github.com/weirmq/weir/core/internal/storage/embedded/kv"
	"github.com/weirmq/weir/core/internal/storage/embedded/seglog"
)

// blockSize is where a block of a backup takes no more.
const blockSize = 256 << 10

// snapshot is the three parts at one moment, which is what a crash may leave.
type snapshot struct {
	log             *seglog.Copy
	keys, mailboxes *kv.Iter
}

// Backup streams an archive of the storage as it is now. The stream must be closed.
func (s *Storage) Backup(ctx context.Context) (io.ReadCloser, error) {
	var snap snapshot
	err := s.keys.Hold(ctx, func() error {
		return s.mailboxes.Hold(ctx, func() (err error) {
			if snap.keys, err = s.keys.Iterate(ctx, nil, nil); err != nil {
				return err
			}
			if snap.mailboxes, err = s.mailboxes.Iterate(ctx, nil, nil); err != nil {
				return err
			}
			snap.log, err = s.log.Copy(ctx)
			return err
		})
	})
	if err != nil {
		snap.close()
		return nil, err
	}
	stream, out := io.Pipe()
	// A reader that has stalled must not keep the broker from stopping.
	unwatch := context.AfterFunc(s.mailboxes.Closing(), func() { out.CloseWithError(disk.ErrClosed) })
	go func() {
		defer unwatch()
		err := archive.Write(out, snap.write)
		snap.close()
		out.CloseWithError(err)
	}()
	return stream, nil
}

func (s *snapshot) write(add func(archive.Kind, []byte) error) error {
	if err := add(archive.Format, formatText()); err != nil {
		return err
	}
	buffer := make([]byte, blockSize)
	for _, file := range s.log.Files {
		err := add(archive.File, []byte(file.Path))
		for err == nil {
			var n int
			if n, err = file.Content.Read(buffer); n > 0 && (err == nil || errors.Is(err, io.EOF)) {
				err = add(archive.Data, buffer[:n])
			}
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
	}
	if err := writePairs(s.keys, func(block []byte) error { return add(archive.Table, block) }); err != nil {
		return err
	}
	return writePairs(s.mailboxes, func(block []byte) error { return add(archive.Mailboxes, block) })
}

func writePairs(pairs *kv.Iter, add func([]byte) error) error {
	var block []byte
	for ok := pairs.Seek(nil); ok; {
		block = pack.Bytes(pack.Bytes(block, pairs.Key()), pairs.Value())
		if ok = pairs.Next(); ok && len(block) < blockSize {
			continue
		}
		if err := add(block); err != nil {
			return err
		}
		block = block[:0]
	}
	return pairs.Err()
}

func (s *snapshot) close() {
	for _, pairs := range []*kv.Iter{s.keys, s.mailboxes} {
		if pairs != nil {
			pairs.Close()
		}
	}
	if s.log != nil {
		_ = s.log.Close() // its files were only read
	}
}

// Verify reads a backup to its end.
func Verify(backup io.Reader) error {
	return archive.Read(backup, func(archive.Kind, []byte) error { return nil })
}
