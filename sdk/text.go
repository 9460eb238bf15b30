package sdk

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// DecodeText returns one of an InitRequest's Files as UTF-8 with LF line ends and
// no byte order mark, however Notepad or PowerShell saved it. An error names the
// first line that is not text.
func DecodeText(data []byte) (string, error) {
	text := string(data)
	// Without a mark, a zero byte in the first character shows UTF-16.
	switch zero := bytes.IndexByte(data, 0); {
	case strings.HasPrefix(text, "\xff\xfe"), zero == 1:
		text = fromUTF16(data, binary.LittleEndian)
	case strings.HasPrefix(text, "\xfe\xff"), zero == 0:
		text = fromUTF16(data, binary.BigEndian)
	}
	// Files that were joined have a mark at the start of each part.
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	text = strings.ReplaceAll(strings.TrimLeft(text, "\ufeff"), "\n\ufeff", "\n")
	number := 0
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", fmt.Errorf("line %d is not UTF-8 or UTF-16 text; save the file as UTF-8", number)
		}
	}
	return text, nil
}

// fromUTF16 keeps an odd last byte as a zero, which is not text.
func fromUTF16(data []byte, order binary.ByteOrder) string {
	units := make([]uint16, (len(data)+1)/2)
	for i := range len(data) / 2 {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}
