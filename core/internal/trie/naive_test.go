package trie

import (
	"math/rand/v2"
	"slices"
	"strings"
)

// naiveMatch is the specification's rule, written for clarity. The property tests trust only this.
func naiveMatch(filter, topic string) bool {
	if topic[0] == '$' && (filter[0] == '+' || filter[0] == '#') {
		return false
	}
	wanted, levels := strings.Split(filter, "/"), strings.Split(topic, "/")
	for i, want := range wanted {
		if want == "#" {
			return true
		}
		if i == len(levels) || want != "+" && want != levels[i] {
			return false
		}
	}
	return len(wanted) == len(levels)
}

// allNames returns every non-empty name of up to depth of these levels in which "#" comes only last, sorted.
func allNames(depth int, levels ...string) []string {
	names := slices.Clone(levels)
	for previous := levels; depth > 1; depth-- {
		var longer []string
		for _, name := range previous {
			for _, level := range levels {
				if !strings.HasSuffix(name, "#") {
					longer = append(longer, name+"/"+level)
				}
			}
		}
		names, previous = append(names, longer...), longer
	}
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// nameSource draws topics and filters from few levels, so that they often match.
type nameSource struct {
	*rand.Rand
	depth  int
	levels []string
}

func (s nameSource) topic() string {
	for {
		levels := make([]string, 1+s.IntN(s.depth))
		for i := range levels {
			levels[i] = s.levels[s.IntN(len(s.levels))]
		}
		if topic := strings.Join(levels, "/"); topic != "" {
			return topic
		}
	}
}

func (s nameSource) filter() string {
	levels := strings.Split(s.topic(), "/")
	for i := range levels {
		if s.IntN(s.depth) == 0 {
			levels[i] = "+"
		}
	}
	if s.IntN(3) == 0 {
		levels[len(levels)-1] = "#"
	}
	return strings.Join(levels, "/")
}
