package config

import (
	"fmt"
	"slices"
	"strings"
)

// keyPath is a key by its levels, which may themselves contain dots.
type keyPath []string

func (p keyPath) child(name string) keyPath { return append(slices.Clip(p), name) }

func (p keyPath) String() string { return strings.Join(p, ".") }

// origin is where a setting was written: a file, a variable or a flag.
type origin struct {
	source string
	line   int // in a file
}

func (o origin) String() string {
	if o.line == 0 {
		return o.source
	}
	return fmt.Sprintf("%s:%d", o.source, o.line)
}

// origins holds the last place that set each dotted key. The empty key holds
// the file.
type origins map[string]origin

// of returns where key was set or, for one that was not, the section around it.
func (o origins) of(key string) origin {
	for {
		if found, ok := o[key]; ok || key == "" {
			return found
		}
		key = key[:max(strings.LastIndexAny(key, ".["), 0)]
	}
}

// problem is one mistake. Its err says what is wrong and how to mend it.
type problem struct {
	at  origin
	key string
	err error
}

func (p *problem) Error() string {
	key := p.key
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		key = fmt.Sprintf("%q", key)
	}
	parts := []string{p.at.String(), key, p.err.Error()}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

func (p *problem) Unwrap() error { return p.err }
