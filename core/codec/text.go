package codec

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf8"
)

const sharePrefix = "$share/"

// ValidTopic reports whether name can be published to: 1 to 65,535 bytes of
// UTF-8 without U+0000 or a wildcard.
func ValidTopic(name string) bool {
	return validName(name) && !strings.ContainsAny(name, "+#")
}

// ValidFilter reports whether filter can be subscribed to: 1 to 65,535 bytes of
// UTF-8 without U+0000, in which each wildcard fills a level and "#" comes
// last. After "$share/" it wants a group without wildcards, then a filter.
func ValidFilter(filter string) bool {
	if !validName(filter) {
		return false
	}
	group, rest := SplitShared(filter)
	if group == "" && strings.HasPrefix(filter, sharePrefix) {
		return false // MQTT-4.8.2-1, MQTT-4.8.2-2
	}
	for more := true; more; {
		var level string
		level, rest, more = strings.Cut(rest, "/")
		if level == "#" && more || len(level) > 1 && strings.ContainsAny(level, "+#") {
			return false // MQTT-4.7.1-1, MQTT-4.7.1-2
		}
	}
	return true
}

// validName checks what topics and filters have in common (MQTT-4.7.3-1, MQTT-4.7.3-2, MQTT-4.7.3-3).
func validName(name string) bool {
	return name != "" && len(name) <= maxFieldSize && utf8.ValidString(name) && strings.IndexByte(name, 0) < 0
}

// SplitShared takes "$share/group/rest" apart. For any other filter it returns "" and the filter.
func SplitShared(filter string) (group, rest string) {
	if shared, ok := strings.CutPrefix(filter, sharePrefix); ok {
		group, rest, _ = strings.Cut(shared, "/")
		if group != "" && rest != "" && !strings.ContainsAny(group, "+#") {
			return group, rest
		}
	}
	return "", filter
}

// validText reports whether b is an MQTT string (MQTT-1.5.4-1, MQTT-1.5.4-2). Package utf8 refuses surrogates.
func validText(b []byte) bool {
	return plain(b) || utf8.Valid(b) && bytes.IndexByte(b, 0) < 0
}

// validTopicText reports whether b is an MQTT string without wildcards.
func validTopicText(b []byte) bool {
	return plain(b) || validText(b) && bytes.IndexByte(b, '+') < 0 && bytes.IndexByte(b, '#') < 0
}

// plain reports whether b is ASCII without NUL, '+' or '#', as nearly every topic is.
// It tests eight bytes at a time.
func plain(b []byte) bool {
	if len(b) < 8 {
		word := uint64('a' * eachByte)
		for _, c := range b {
			word = word<<8 | uint64(c)
		}
		return unusual(word) == 0
	}
	found := unusual(binary.LittleEndian.Uint64(b[len(b)-8:]))
	for ; len(b) > 8; b = b[8:] {
		found |= unusual(binary.LittleEndian.Uint64(b))
	}
	return found == 0
}

const eachByte = 0x0101010101010101

// unusual is not zero if a byte of word is NUL, '+', '#' or beyond ASCII.
// Subtracting 1 sets the top bit of a zero byte, and '#' is '+' without bit 3.
func unusual(word uint64) uint64 {
	wildcards := (word | 0x08*eachByte) ^ '+'*eachByte
	return (word | (word - eachByte) | (wildcards - eachByte)) & (0x80 * eachByte)
}

func badText(field string, text []byte) error {
	return errorf(MalformedPacket, "the %s %s is not UTF-8 or contains U+0000", field, excerpt(text))
}

// badTopic explains why validTopicText refused a topic name.
func badTopic(name []byte) error {
	if !validText(name) {
		return badText("topic name", name)
	}
	return errorf(TopicNameInvalid, "the topic name %s contains a wildcard", excerpt(name))
}
