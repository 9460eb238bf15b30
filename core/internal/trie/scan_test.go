package trie

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

// scan walks sorted topics as a table's iterator would, and counts those it reads in vain.
func scan(t *testing.T, filter string, topics []string) (found []string, misses int) {
	t.Helper()
	i, _ := slices.BinarySearch(topics, First(filter))
	for i < len(topics) {
		if Matches(filter, topics[i]) {
			found = append(found, topics[i])
			i++
			continue
		}
		misses++
		next, ok := Skip(filter, topics[i])
		if !ok {
			break
		}
		if next <= topics[i] {
			t.Fatalf("Skip(%q, %q) goes back to %q", filter, topics[i], next)
		}
		i, _ = slices.BinarySearch(topics, next)
	}
	return found, misses
}

func TestScanFindsExactlyTheMatchingTopics(t *testing.T) {
	// The levels straddle '$' and '/' in byte order, and some are prefixes of others.
	levels := []string{"", "!", "$", "$a", "%", ".", "0", "a", "a\x01", "a!", "a.", "a0", "ab", "b", "é"}
	random := rand.New(rand.NewPCG(1, 0))
	for range 50 {
		random.Shuffle(len(levels), func(i, j int) { levels[i], levels[j] = levels[j], levels[i] })
		names := nameSource{random, 4, levels[:2+random.IntN(6)]}
		topics := make([]string, 1+random.IntN(300))
		for i := range topics {
			topics[i] = names.topic()
		}
		slices.Sort(topics)
		topics = slices.Compact(topics)
		for range 50 {
			filter := names.filter()
			want := slices.DeleteFunc(slices.Clone(topics), func(topic string) bool { return !naiveMatch(filter, topic) })
			if got, _ := scan(t, filter, topics); !slices.Equal(got, want) {
				t.Fatalf("%q among %q: got %q, want %q", filter, topics, got, want)
			}
		}
	}
}

// A scan only shows Skip the topics that it lands on; this shows it every one.
func TestSkipNeverPassesAMatch(t *testing.T) {
	topics := allNames(3, "", "!", "$a", "%", "0", "a", "a!", "a0", "b")
	for _, filter := range allNames(3, "", "$a", "a", "a!", "+", "#") {
		nextMatch := ""
		for _, topic := range slices.Backward(topics) {
			if naiveMatch(filter, topic) {
				nextMatch = topic
			} else if next, ok := Skip(filter, topic); ok && next <= topic || nextMatch != "" && (!ok || next > nextMatch) {
				t.Fatalf("Skip(%q, %q) = %q, %v; the next match is %q", filter, topic, next, ok, nextMatch)
			}
		}
		if first := First(filter); nextMatch != "" && first > nextMatch {
			t.Fatalf("First(%q) = %q, after %q", filter, first, nextMatch)
		}
	}
}

func TestScanSkips(t *testing.T) {
	const devices, sensors = 50, 40
	var topics []string
	for _, site := range []string{"$SYS", "east", "north", "north-west", "west"} {
		for device := range devices {
			for sensor := range sensors {
				topics = append(topics, fmt.Sprintf("%s/d%02d/s%02d", site, device, sensor))
			}
		}
	}
	slices.Sort(topics)
	for _, c := range []struct {
		filter           string
		found, maxMisses int
	}{
		{"north/d07/s07", 1, 1},
		{"north/d07/#", sensors, 1},
		{"north/#", devices * sensors, 2},
		{"north/+/s07", devices, 2*devices + 1},
		{"north/+", 0, devices + 1},
		{"+/d07/s07", 4, 2*4 + 1},
		{"+", 0, 5},
		{"#", 4 * devices * sensors, 1},
		{"south/#", 0, 1},
	} {
		if found, misses := scan(t, c.filter, topics); len(found) != c.found || misses > c.maxMisses {
			t.Errorf("%q: %d found and %d misses, want %d and at most %d", c.filter, len(found), misses, c.found, c.maxMisses)
		}
	}
}
