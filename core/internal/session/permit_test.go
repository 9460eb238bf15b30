package session

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/trie"
)

// Searching sorted routes must find what trying each would.
func TestSubscribedAgreesWithMatching(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	name := func(valid func(string) bool, levels ...string) string {
		for {
			parts := make([]string, 1+random.IntN(4))
			for i := range parts {
				parts[i] = levels[random.IntN(len(levels))]
			}
			if text := strings.Join(parts, "/"); valid(text) {
				return text
			}
		}
	}
	plain, found := []string{"a", "ab", "a!", "b", "", "$s"}, map[bool]int{}
	for range 300 {
		var filters []string
		for range 14 {
			prefix := []string{"$share/g/", "", "", ""}[random.IntN(4)]
			filters = append(filters, prefix+name(codec.ValidFilter, append([]string{"+", "#"}, plain...)...))
		}
		slices.Sort(filters)
		var routes []*dispatch.Route
		for _, filter := range slices.Compact(filters) {
			route := &dispatch.Route{Filter: filter}
			route.Confine([]string{name(codec.ValidFilter, "a", "+", "#")}, nil)
			routes = append(routes, route)
		}
		for range 20 {
			topic := name(codec.ValidTopic, plain...)
			want := slices.ContainsFunc(routes, func(r *dispatch.Route) bool {
				_, filter := codec.SplitShared(r.Filter)
				return trie.Matches(filter, topic) && !trie.Matches(r.Withheld()[0], topic)
			})
			if found[want]++; subscribed(routes, []byte(topic)) != want {
				t.Fatalf("%q among %q: want %t", topic, filters, want)
			}
		}
	}
	if found[true] < 500 || found[false] < 500 {
		t.Fatalf("the cases are one-sided: %v", found)
	}
}
