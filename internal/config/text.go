package config

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decodeText returns a file's text as UTF-8 with LF line ends, however Notepad
// or PowerShell saved it.
func decodeText(file string, data []byte) (string, error) {
	// Configuration starts with ASCII, so a zero byte shows UTF-16 without a mark.
	fallback := encoding.Nop
	switch bytes.IndexByte(data, 0) {
	case 0:
		fallback = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case 1:
		fallback = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(fallback.NewDecoder()), data)
	if err != nil {
		return "", &problem{at: origin{source: file}, err: fmt.Errorf("cannot be decoded (%w); save it as UTF-8", err)}
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	if offset := strings.IndexAny(text, "\x00"+string(utf8.RuneError)); offset >= 0 {
		return "", &problem{at: origin{file, lineAt(text, offset)}, err: errors.New("is not UTF-8 or UTF-16 text; save the file as UTF-8")}
	}
	return text, nil
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }
