package access

import "strings"

// Glob is the literal parts of a pattern, between its stars. Unlike path.Match,
// a star crosses slashes and no other character is special.
type Glob []string

// ParseGlob reads a pattern.
func ParseGlob(pattern string) Glob { return strings.Split(pattern, "*") }

// Matches reports whether the pattern covers the whole of text.
func (g Glob) Matches(text string) bool {
	if len(g) == 1 {
		return text == g[0]
	}
	text, ok := strings.CutPrefix(text, g[0])
	if !ok {
		return false
	}
	for _, part := range g[1 : len(g)-1] {
		if _, text, ok = strings.Cut(text, part); !ok {
			return false
		}
	}
	return strings.HasSuffix(text, g[len(g)-1])
}
