// Package archive is the file format of a backup: a line with its version, then
// blocks whose checksums each cover all that came before. docs/storage.md has the layout.
package archive

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"
	"strings"
)

const (
	version  = 1
	magic    = "weir backup format "
	headSize = 5
)

// Kind says what a block holds. The values are stored.
type Kind byte

// The kinds of block.
const (
	// Format is the text of the data folder's FORMAT file.
	Format Kind = 'V'
	// File is a path under log/, and Data is the next part of that file.
	File Kind = 'F'
	Data Kind = 'D'
	// Table and Mailboxes are keys and values, each after its length as a varint.
	Table     Kind = 'T'
	Mailboxes Kind = 'M'

	// The last block is end, or failure with the reason.
	end     Kind = 'E'
	failure Kind = 'X'
)

// Why Read refuses a backup.
var (
	ErrForeign   = errors.New("this is not a Weir backup; if it is compressed, unpack it first")
	ErrNewer     = errors.New("a newer Weir made the backup; restore it with that version")
	ErrTruncated = errors.New("the backup is cut short")
	ErrDamaged   = errors.New("the backup is damaged")
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Write makes an archive of the blocks that fill adds. If fill fails, the archive says so.
func Write(to io.Writer, fill func(add func(Kind, []byte) error) error) error {
	out := bufio.NewWriter(to) // it keeps the first error for Flush
	fmt.Fprintf(out, "%s%d\n", magic, version)
	var sum uint32
	add := func(kind Kind, body []byte) error {
		head := binary.LittleEndian.AppendUint32([]byte{byte(kind)}, uint32(len(body)))
		sum = crc32.Update(crc32.Update(sum, castagnoli, head), castagnoli, body)
		for _, part := range [][]byte{head, body, binary.LittleEndian.AppendUint32(nil, sum)} {
			_, _ = out.Write(part)
		}
		return out.Flush()
	}
	if err := fill(add); err != nil {
		_ = add(failure, []byte(err.Error())) // the reader may be what failed
		return err
	}
	return add(end, nil)
}

// Read lends take each block once its checksum holds. It returns nil only for a whole archive.
func Read(from io.Reader, take func(Kind, []byte) error) error {
	in := bufio.NewReader(from)
	position, err := readVersion(in)
	if err != nil {
		return err
	}
	var block bytes.Buffer // it grows with what arrives, not with what is declared
	for sum := uint32(0); ; position += int64(block.Len()) {
		block.Reset()
		if _, err = io.CopyN(&block, in, headSize); err == nil {
			_, err = io.CopyN(&block, in, int64(binary.LittleEndian.Uint32(block.Bytes()[1:]))+crc32.Size)
		}
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf("%w, after %d bytes", ErrTruncated, position+int64(block.Len()))
		} else if err != nil {
			return err
		}
		covered := block.Bytes()[:block.Len()-crc32.Size]
		if sum = crc32.Update(sum, castagnoli, covered); sum != binary.LittleEndian.Uint32(block.Bytes()[len(covered):]) {
			return fmt.Errorf("%w: the checksum of the block at byte %d is wrong", ErrDamaged, position)
		}
		switch kind, body := Kind(covered[0]), covered[headSize:]; kind {
		case end:
			return readEnd(in)
		case failure:
			return fmt.Errorf("%w, as the broker failed to make it: %.500q", ErrTruncated, body)
		default:
			if err := take(kind, body); err != nil {
				return err
			}
		}
	}
}

func readVersion(in *bufio.Reader) (size int64, err error) {
	line, err := in.ReadSlice('\n')
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, bufio.ErrBufferFull) {
		return 0, err
	}
	text, ours := strings.CutPrefix(strings.TrimSuffix(string(line), "\n"), magic)
	switch number, err := strconv.Atoi(text); {
	case len(line) == 0:
		return 0, fmt.Errorf("%w: it is empty", ErrTruncated)
	case !ours || err != nil || number < 1:
		return 0, ErrForeign
	case number > version:
		return 0, fmt.Errorf("%w (it has format %d, and this version reads %d)", ErrNewer, number, version)
	}
	return int64(len(line)), nil
}

func readEnd(in *bufio.Reader) error {
	_, err := in.ReadByte()
	switch {
	case err == nil:
		return fmt.Errorf("%w: something follows its end", ErrDamaged)
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}
