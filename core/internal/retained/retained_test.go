package retained

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/message"
)

// sorted is an iterator that counts its moves. A topic with "old" in it has expired.
type sorted struct {
	topics    []string
	at, moves int
}

func (s *sorted) Seek(key string) bool {
	s.at, _ = slices.BinarySearch(s.topics, key)
	s.moves++
	return s.at < len(s.topics)
}

func (s *sorted) Next() bool  { return s.Seek(s.topics[s.at] + "\x00") }
func (s *sorted) Key() []byte { return []byte(s.topics[s.at]) }

func (s *sorted) Value() []byte {
	return (&message.Message{Topic: s.Key(), Payload: []byte("x"), HasExpiry: strings.Contains(s.topics[s.at], "old")}).Append(nil)
}

func browse(topics ...string) (Browser, *sorted) {
	keys := &sorted{topics: slices.Sorted(slices.Values(topics))}
	return Browser{Keys: keys, Now: time.Unix(10, 0)}, keys
}

func TestEachLevelIsListedOnceWhereverPagesEnd(t *testing.T) {
	b, _ := browse("$x/1", "/", "a", "a!", "a!/1", "a/", "a/1", "a/2/3", "b!", "b/old", "b/z", "c", "c/old", "d/old", "old")
	for prefix, want := range map[string]string{"": "$x/ / a*/ a!*/ b!* b/ c*", "a/": "a/* a/1* a/2/", "/": "/*", "d/": ""} {
		for limit := 1; limit < 9; limit++ {
			var got []string
			for from, more := "", true; more; more = from != "" {
				levels, next := b.Levels(prefix, from, limit)
				for _, l := range levels {
					got = append(got, l.Topic+map[bool]string{true: "*"}[l.Message != nil]+map[bool]string{true: "/"}[l.HasChildren])
				}
				from = next
			}
			if strings.Join(got, " ") != want {
				t.Errorf("%q by %d: got %q, want %s", prefix, limit, got, want)
			}
		}
	}
	for filter, want := range map[string]string{"": "$x/1 / a", "#": "/ a a!", "+/old": "", "c/#": "c"} {
		if got, _ := b.Topics(filter, "", 3); strings.Join(got, " ") != want {
			t.Errorf("%q: got %q, want %s", filter, got, want)
		}
	}
}

func TestAPageSeeksPastWhatItDoesNotNeed(t *testing.T) {
	topics := []string{"z/last"}
	for i := range mostVisits + 1 {
		topics = append(topics, fmt.Sprintf("many/%06d", i))
	}
	b, keys := browse(topics...)
	levels, _ := b.Levels("", "", 10)
	found, _ := b.Topics("+/last", "", 10)
	if len(levels) != 2 || len(found) != 1 || keys.moves > 20 {
		t.Errorf("%v and %q took %d moves", levels, found, keys.moves)
	}
	if found, next := b.Topics("many/+/absent", "", 10); found != nil || next != topics[len(topics)-1] {
		t.Errorf("a filter that matches nothing gave %q, and goes on at %q", found, next)
	}
}
