package trie

import "strings"

// First returns where a scan for filter starts among topics in byte order: no matching topic sorts before it.
func First(filter string) string {
	if at := strings.IndexByte(filter, '+'); at >= 0 {
		return filter[:at]
	}
	if filter == "#" {
		return ""
	}
	return strings.TrimSuffix(filter, "/#")
}

// Skip returns where a scan goes on after a topic that filter does not match.
// The result sorts after topic and not after any later match; it need not be a
// valid topic. If no match can sort after topic, ok is false.
func Skip(filter, topic string) (next string, ok bool) {
	if hides(filter, topic) {
		return string(rune('$' + 1)), true
	}
	// branch is the end of the topic's level under the last "+" so far, or -1.
	branch := -1
	for start := 0; ; {
		want, wantRest, wantMore := strings.Cut(filter, "/")
		level, _, more := strings.Cut(topic[start:], "/")
		switch {
		case want == "#", want == "+" && !more:
			return topic + "\x00", true // a longer last level may match, and may be the very next key
		case want == "+":
			branch = start + len(level)
		case want != level || !more:
			if ahead, found := literalAhead(filter, topic[start:]); found {
				return topic[:start] + ahead, true
			}
			return leave(topic, branch)
		}
		if !wantMore {
			return leave(topic, branch)
		}
		filter, start = wantRest, start+len(level)+1
	}
}

// literalAhead returns a start for the matches of filter that sort after topic, if there are any.
// The filter begins with a literal level, and topic does not lie below that level.
func literalAhead(filter, topic string) (next string, found bool) {
	if first := First(filter); first > topic {
		return first, true
	}
	// Siblings such as "a!" sort between "a" and "a/", and "a/#" matches on both sides of them.
	level, _, more := strings.Cut(filter, "/")
	if below := filter[:min(len(level)+1, len(filter))]; more && below > topic {
		return below, true
	}
	return "", false
}

// leave returns the first key past all the topics below topic[:branch], if there is a branch.
func leave(topic string, branch int) (next string, ok bool) {
	if branch < 0 {
		return "", false
	}
	return topic[:branch] + string(rune('/'+1)), true
}
