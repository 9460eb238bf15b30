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
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	var clean strings.Builder
	clean.Grow(len(text))
	number := 0
	for line := range strings.Lines(text) {
		if number++; !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", fmt.Errorf("line %d is not UTF-8 or UTF-16 text; save the file as UTF-8", number)
		}
		// Files that were joined have a mark at the start of each part.
		clean.WriteString(strings.TrimLeft(line, "\ufeff"))
	}
	return clean.String(), nil
}

// fromUTF16 turns half a character into a zero, which is not text.
func fromUTF16(data []byte, order binary.ByteOrder) string {
	var text []byte
	for ; len(data) >= 2; data = data[2:] {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) {
			if len(data) < 4 {
				break
			}
			if r, data = utf16.DecodeRune(r, rune(order.Uint16(data[2:]))), data[2:]; r == utf8.RuneError {
				break
			}
		}
		text = utf8.AppendRune(text, r)
	}
	if len(data) > 0 {
		text = append(text, 0)
	}
	return string(text)
}
