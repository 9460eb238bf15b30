package opa

import "strings"

func validFilter(filter string) bool {
	for rest, more := filter, true; more; {
		var level string
		level, rest, more = strings.Cut(rest, "/")
		if level == "#" && more || len(level) > 1 && strings.ContainsAny(level, "+#") {
			return false
		}
	}
	return filter != ""
}

func matches(filter, topic string) bool {
	return !strings.ContainsAny(topic, "+#") && covers(filter, topic)
}

func covers(outer, inner string) bool {
	wide, narrow := diverge(outer, inner, false)
	return !hides(outer, inner) && (wide == "#" || wide == ended && narrow == ended)
}

func overlaps(first, second string) bool {
	a, b := diverge(first, second, true)
	return !hides(first, second) && !hides(second, first) && (a == "#" || b == "#" || a == ended && b == ended)
}

// hides reports whether a leading wildcard meets a "$" (MQTT-4.7.2-1).
func hides(filter, other string) bool {
	return other[0] == '$' && (filter[0] == '+' || filter[0] == '#')
}

// ended stands for a level past a filter's last. No real level looks like it.
const ended = "/"

// diverge returns the first levels of two filters that are a "#", past the end, or
// do not fit. A "+" in a fits any level, and with mutual so does one in b.
func diverge(a, b string, mutual bool) (aLevel, bLevel string) {
	first, second := levelsOf(a), levelsOf(b)
	for {
		aLevel, bLevel = first.next(), second.next()
		last := aLevel == "#" || bLevel == "#" || aLevel == ended || bLevel == ended
		fit := aLevel == bLevel || aLevel == "+" || mutual && bLevel == "+"
		if last || !fit {
			return aLevel, bLevel
		}
	}
}

type levels struct {
	rest string
	more bool
}

func levelsOf(filter string) levels {
	// A topic is never empty, so here the wildcard stands for at least one level.
	if filter == "#" || filter == "/#" {
		filter = filter[:len(filter)-1] + "+/#"
	}
	return levels{filter, true}
}

func (l *levels) next() (level string) {
	if !l.more {
		return ended
	}
	level, l.rest, l.more = strings.Cut(l.rest, "/")
	return level
}
