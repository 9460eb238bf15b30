package trie

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"
)

func TestMatchingRules(t *testing.T) {
	deep := strings.Repeat("x/", 2*maxShapeLevels)
	for _, c := range []struct {
		rule, filter string
		yes, no      []string
	}{
		{"MQTT-4.7.1-1 # takes the parent and all below", "a/b/#", []string{"a/b", "a/b/", "a/b/c/d"}, []string{"a", "a/bc", "a/c/b"}},
		{"MQTT-4.7.1-1 # after +", "a/+/#", []string{"a/b", "a/", "a/b/c"}, []string{"a"}},
		{"MQTT-4.7.1-2 + takes one level", "a/+", []string{"a/b", "a/"}, []string{"a", "a/b/c", "a//"}},
		{"MQTT-4.7.1-2 + takes an empty level", "+/+", []string{"/a", "/", "a/"}, []string{"a", "//"}},
		{"MQTT-4.7.2-1 # leaves out $", "#", []string{"a", "/", "a/$b", "/$"}, []string{"$", "$SYS/a"}},
		{"MQTT-4.7.2-1 + leaves out $", "+/a", []string{"b/a", "b$/a"}, []string{"$SYS/a"}},
		{"MQTT-4.7.2-1 $ is found by name", "$SYS/+/#", []string{"$SYS/$a", "$SYS/a/b"}, []string{"$SYS", "SYS/a"}},
		{"MQTT-4.7.3-4 slashes matter", "/a//b", []string{"/a//b"}, []string{"a//b", "/a/b", "/a//b/"}},
		{"MQTT-4.7.3-4 a leading slash is a level", "/+", []string{"/a", "/"}, []string{"a", "a/b"}},
		{"MQTT-4.7.3-4 a trailing slash is a level", "+/", []string{"a/", "/"}, []string{"a", "a/b"}},
		{"MQTT-4.7.3-4 case and spaces matter", "A b", []string{"A b"}, []string{"a b", "Ab", "A b "}},
		{"MQTT-4.7.3-4 code points matter", "\u00e9", []string{"\u00e9"}, []string{"e\u0301", "\ufeff\u00e9"}},
		{"a wildcard far down", deep + "+/y", []string{deep + "x/y"}, []string{deep + "y", deep + "x/x/y"}},
	} {
		t.Run(c.rule, func(t *testing.T) {
			var tree Tree[int]
			tree.Add(c.filter, 1)
			for _, topic := range slices.Concat(c.yes, c.no) {
				want := slices.Contains(c.yes, topic)
				if got := len(tree.Match([]byte(topic), nil)) == 1; got != want {
					t.Errorf("Match(%q) under %q: %v, want %v", topic, c.filter, got, want)
				}
				if got := Matches(c.filter, topic); got != want {
					t.Errorf("Matches(%q, %q) = %v", c.filter, topic, got)
				}
			}
		})
	}
}

type subscription struct {
	filter string
	id     int
}

// checkMatch compares a match with the naive one: the same values, and exactly one slice a filter.
func checkMatch(t *testing.T, tree *Tree[subscription], live []subscription, topic string) {
	t.Helper()
	var got, want []int
	for _, s := range live {
		if naiveMatch(s.filter, topic) {
			want = append(want, s.id)
		}
	}
	seen := map[string]bool{}
	for _, values := range tree.Match([]byte(topic), nil) {
		filter := values[0].filter
		if seen[filter] || slices.ContainsFunc(values, func(s subscription) bool { return s.filter != filter }) {
			t.Fatalf("topic %q: the values of %q are not one slice", topic, filter)
		}
		seen[filter] = true
		for _, s := range values {
			got = append(got, s.id)
		}
	}
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Fatalf("topic %q: got %v, want %v", topic, got, want)
	}
}

func TestMatchAgreesWithNaiveMatcherUnderChurn(t *testing.T) {
	for seed, names := range []nameSource{
		{depth: 2, levels: []string{"a", ""}},
		{depth: 4, levels: []string{"a", "b", "", "$a"}},
		{depth: 5, levels: []string{"a", "A", "a ", "ab", "", "$", "é"}},
		{depth: 2 * maxShapeLevels, levels: []string{"a", "a", "a", "a", "a", ""}},
	} {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			names.Rand = rand.New(rand.NewPCG(uint64(seed), 0))
			churn(t, names)
		})
	}
}

// churn fills and empties a tree twice. It also removes handles again, which must do nothing.
func churn(t *testing.T, names nameSource) {
	const phase = 300
	var tree Tree[subscription]
	var live []subscription
	handles := map[int]Handle{}
	spent := []Handle{{}}
	for step := 0; step < 4*phase || len(live) > 0; step++ {
		growing := step < 4*phase && step/phase%2 == 0
		if len(live) == 0 || (names.IntN(4) > 0) == growing {
			s := subscription{names.filter(), step}
			live, handles[s.id] = append(live, s), tree.Add(s.filter, s)
		} else {
			i := names.IntN(len(live))
			handle := handles[live[i].id]
			tree.Remove(handle)
			live, spent = slices.Delete(live, i, i+1), append(spent, handle)
		}
		tree.Remove(spent[names.IntN(len(spent))])
		if tree.Len() != len(live) {
			t.Fatalf("step %d: Len is %d, want %d", step, tree.Len(), len(live))
		}
		checkMatch(t, &tree, live, names.topic())
	}
	if tree.edges.used != 0 || len(tree.edges.hashes) != minSlots {
		t.Errorf("the empty tree keeps %d nodes in %d slots", tree.edges.used, len(tree.edges.hashes))
	}
}

func TestMatchWithEveryShortFilterFromSeveralReaders(t *testing.T) {
	var tree Tree[subscription]
	var live []subscription
	for id, filter := range allNames(4, "a", "", "$a", "+", "#") {
		live = append(live, subscription{filter, id})
		tree.Add(filter, live[id])
	}
	var readers sync.WaitGroup
	for range 2 {
		readers.Go(func() {
			for _, topic := range allNames(4, "a", "", "$a") {
				tree.Match([]byte(topic), nil)
			}
		})
	}
	defer readers.Wait()
	for _, topic := range allNames(4, "a", "b", "", "$a") {
		checkMatch(t, &tree, live, topic)
	}
}

func TestMatchAppendsWithoutAllocating(t *testing.T) {
	var tree Tree[int]
	topic, into := []byte("a/b/c"), append(make([][]int, 0, 8), []int{-1})
	if got := tree.Match(topic, into); len(got) != 1 {
		t.Fatalf("the zero tree returned %v", got)
	}
	for i, filter := range []string{"a/b/c", "a/b/c", "a/+/c", "+/+/+", "a/#", "#", "b"} {
		tree.Add(filter, i)
	}
	var got [][]int
	if allocations := testing.AllocsPerRun(100, func() { got = tree.Match(topic, into) }); allocations != 0 {
		t.Errorf("Match allocates %v times", allocations)
	}
	if len(got) != 6 || got[0][0] != -1 {
		t.Errorf("got %v, want the given slice and five more", got)
	}
}

func TestCrowdedFilterShrinks(t *testing.T) {
	var tree Tree[int]
	handles := make([]Handle, 10_000)
	for i := range handles {
		handles[i] = tree.Add("all", i)
	}
	const survivor = 123
	for i, handle := range handles {
		if i != survivor {
			tree.Remove(handle)
		}
	}
	if got := tree.Match([]byte("all"), nil); len(got) != 1 || !slices.Equal(got[0], []int{survivor}) {
		t.Fatalf("got %v", got)
	}
	if c := handles[survivor].ref.(*member[int]).node.crowd; cap(c.values) > 8 || cap(c.members) > 8 {
		t.Errorf("one value keeps room for %d", cap(c.values))
	}
}

func TestTreeKeepsNothingOfItsCaller(t *testing.T) {
	var tree Tree[*int]
	filter := strings.Repeat("a", 10)
	n := tree.Add(filter, new(int)).ref.(*node[*int])
	if unsafe.StringData(n.literals) == unsafe.StringData(filter) {
		t.Error("the node shares the caller's string")
	}
	tree.Add(filter, new(int))
	tree.Add(filter, new(int))
	tree.Remove(Handle{n})
	if n.alone[0] != nil || n.crowd.values[:3][2] != nil {
		t.Error("a removed value is still referenced")
	}
}

func TestLiteralsOfEveryLength(t *testing.T) {
	var tree Tree[int]
	text := strings.Repeat("0123456789", 10)
	for size := 1; size <= len(text); size++ {
		tree.Add(text[:size], size)
	}
	runtime.GC()
	for size := 1; size <= len(text); size++ {
		if got := tree.Match([]byte(text[:size]), nil); len(got) != 1 || !slices.Equal(got[0], []int{size}) {
			t.Errorf("a topic of %d bytes finds %v", size, got)
		}
	}
}

func TestTableTellsCollidingEdgesApart(t *testing.T) {
	const hash = ^uint32(0) // the last slot, so that the run wraps round
	parent, other := new(node[int]), new(node[int])
	nodes := []*node[int]{
		{parent: parent, literals: "a", shape: exact},
		{parent: other, literals: "a", shape: exact},
		{parent: parent, literals: "b", shape: exact},
		{parent: parent, literals: "a", shape: singleAfter(1)},
	}
	var edges table[int]
	for _, n := range nodes {
		edges.insert(hash, n)
	}
	for removed, next := range nodes {
		for i, n := range nodes {
			if found := edges.find(hash, n.parent, n.shape, []byte(n.literals)); i >= removed && found != n || i < removed && found != nil {
				t.Errorf("after %d removals, looking for node %d finds %+v", removed, i, found)
			}
		}
		edges.remove(hash, next)
	}
}
