package relay

import "strings"

// Overlap reports whether some topic matches both MQTT topic filters.
func Overlap(a, b string) bool {
	if strings.HasPrefix(a, "$") != strings.HasPrefix(b, "$") {
		return false
	}
	as, bs := strings.Split(a, "/"), strings.Split(b, "/")
	if len(as) > len(bs) {
		as, bs = bs, as
	}
	for i, level := range as {
		switch {
		case level == "#" || bs[i] == "#":
			return true
		case level != bs[i] && level != "+" && bs[i] != "+":
			return false
		}
	}
	return len(as) == len(bs) || bs[len(as)] == "#"
}

// OverlapsAny reports whether filter overlaps one of the others.
func OverlapsAny(filter string, others []string) bool {
	for _, other := range others {
		if Overlap(filter, other) {
			return true
		}
	}
	return false
}
