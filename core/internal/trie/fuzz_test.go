package trie

import (
	"slices"
	"testing"

	"github.com/weirmq/weir/core/codec"
)

func FuzzFilters(f *testing.F) {
	f.Add("a/+/#", "+/b/c", "a/b/c", "a/b!")
	f.Add("#", "$SYS/+", "$SYS/x", "a")
	f.Add("a/b/c/+/e", "a/b/+/d/#", "a/b/c/d/e", "a/b/c/d")
	f.Fuzz(func(t *testing.T, a, b, topic, other string) {
		if !codec.ValidFilter(a) || !codec.ValidFilter(b) || !codec.ValidTopic(topic) || !codec.ValidTopic(other) {
			return
		}
		var tree Tree[string]
		var want []string
		for _, filter := range []string{a, b} {
			if tree.Add(filter, filter); naiveMatch(filter, topic) {
				want = append(want, filter)
			}
		}
		got := slices.Concat(tree.Match([]byte(topic), nil)...)
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Errorf("the tree finds %q, want %q", got, want)
		}
		inA, inB := naiveMatch(a, topic), naiveMatch(b, topic)
		switch {
		case Matches(a, topic) != inA:
			t.Errorf("Matches is not %v", inA)
		case inA && inB && !Overlaps(a, b), Overlaps(a, b) != Overlaps(b, a):
			t.Error("Overlaps is wrong")
		case inB && !inA && Covers(a, b):
			t.Error("Covers overlooks the topic")
		case inA && First(a) > topic:
			t.Error("a scan starts after the topic")
		case inA && other < topic && !naiveMatch(a, other):
			if next, ok := Skip(a, other); !ok || next <= other || next > topic {
				t.Errorf("a scan skips to %q, %v", next, ok)
			}
		}
	})
}
