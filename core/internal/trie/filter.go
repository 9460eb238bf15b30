package trie

import "strings"

// Matches reports whether filter matches topic.
func Matches(filter, topic string) bool {
	// A topic is a filter that matches only itself.
	return Covers(filter, topic)
}

// Covers reports whether outer matches every topic that inner matches.
func Covers(outer, inner string) bool {
	if hides(outer, inner) {
		return false
	}
	inner = spellOut(inner)
	for {
		outerLevel, outerRest, outerMore := strings.Cut(outer, "/")
		innerLevel, innerRest, innerMore := strings.Cut(inner, "/")
		switch {
		case outerLevel == "#":
			return true
		case innerLevel == "#", outerLevel != "+" && outerLevel != innerLevel:
			return false
		case !innerMore:
			return mayEnd(outerRest, outerMore)
		case !outerMore:
			return false
		}
		outer, inner = outerRest, innerRest
	}
}

// Overlaps reports whether some topic matches both filters.
func Overlaps(a, b string) bool {
	if hides(a, b) || hides(b, a) {
		return false
	}
	a, b = spellOut(a), spellOut(b)
	for {
		aLevel, aRest, aMore := strings.Cut(a, "/")
		bLevel, bRest, bMore := strings.Cut(b, "/")
		switch {
		case aLevel == "#", bLevel == "#":
			return true
		case aLevel != bLevel && aLevel != "+" && bLevel != "+":
			return false
		case !aMore || !bMore:
			return mayEnd(aRest, aMore) && mayEnd(bRest, bMore)
		}
		a, b = aRest, bRest
	}
}

// hides reports whether filter starts with a wildcard and name with "$", which rules out a match (MQTT-4.7.2-1).
func hides(filter, name string) bool {
	return strings.HasPrefix(name, "$") && (strings.HasPrefix(filter, "+") || strings.HasPrefix(filter, "#"))
}

// mayEnd reports whether a topic may end at a level after which a filter has this rest. "#" includes its parent.
func mayEnd(rest string, more bool) bool { return !more || rest == "#" }

// spellOut rewrites the two filters in which the parent of "#" is not a topic, because a topic is never empty.
func spellOut(filter string) string {
	switch filter {
	case "#":
		return "+/#"
	case "/#":
		return "/+/#"
	}
	return filter
}
