package retained

import (
	"strings"

	"github.com/weirmq/weir/internal/control"
)

// afterSlash sorts right after every topic under a level.
const afterSlash = string(rune('/' + 1))

// Levels returns the children of prefix, and where to go on.
//
// A level's keys need not be adjacent: "a!" sorts between "a" and "a/b". Each level
// is listed at its own message, or else at the first under it.
func (b Browser) Levels(prefix, from string, limit int) (levels []control.Level, next string) {
	from = max(from, prefix)
	for visits := 0; b.Keys.Seek(from); visits++ {
		key := string(b.Keys.Key())
		rest, within := strings.CutPrefix(key, prefix)
		if !within {
			break
		}
		if visits == mostVisits || len(levels) == limit {
			return levels, key
		}
		name, _, under := strings.Cut(rest, "/")
		level := control.Level{Topic: prefix + name, HasChildren: true}
		switch from = key + "\x00"; {
		case !b.live():
		case under:
			if from = level.Topic + afterSlash; !b.has(level.Topic) {
				levels = append(levels, level)
			}
		default:
			level.Message = new(b.describe(false))
			level.HasChildren = b.hasUnder(key + "/")
			levels = append(levels, level)
		}
	}
	return levels, ""
}

func (b Browser) has(topic string) bool {
	return b.Keys.Seek(topic) && string(b.Keys.Key()) == topic && b.live()
}

func (b Browser) hasUnder(prefix string) bool {
	for ok := b.Keys.Seek(prefix); ok && strings.HasPrefix(string(b.Keys.Key()), prefix); ok = b.Keys.Next() {
		if b.live() {
			return true
		}
	}
	return false
}
