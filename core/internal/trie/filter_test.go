package trie

import (
	"math/big"
	"testing"
)

// The topics have one level more than the filters, and a name that no filter uses,
// so that every difference between two filters shows in one of them.
func TestComparisonsAgreeWithSetsOfTopics(t *testing.T) {
	filters := allNames(3, "a", "b", "", "$a", "+", "#")
	topics := allNames(4, "a", "b", "", "$a", "other")
	matched := make([]big.Int, len(filters))
	for i, filter := range filters {
		for j, topic := range topics {
			want := naiveMatch(filter, topic)
			if got := Matches(filter, topic); got != want {
				t.Fatalf("Matches(%q, %q) = %v", filter, topic, got)
			}
			if want {
				matched[i].SetBit(&matched[i], j, 1)
			}
		}
	}
	var both big.Int
	for i, a := range filters {
		for j, b := range filters {
			both.And(&matched[i], &matched[j])
			if got := Covers(a, b); got != (both.Cmp(&matched[j]) == 0) {
				t.Errorf("Covers(%q, %q) = %v", a, b, got)
			}
			if got := Overlaps(a, b); got != (both.Sign() != 0) {
				t.Errorf("Overlaps(%q, %q) = %v", a, b, got)
			}
		}
	}
}

func TestComparisonsDoNotAllocate(t *testing.T) {
	topic := []byte("a/b/c")
	allocations := testing.AllocsPerRun(100, func() {
		if !Matches("a/+/#", string(topic)) || !Covers("+/#", "#") || !Overlaps("a/+", "+/b") {
			t.Fatal("wrong answer")
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}
