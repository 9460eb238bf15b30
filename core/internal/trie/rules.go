package trie

import (
	"slices"
	"unsafe"
)

// Rules pick topics: those that match a filter in Allow and none in Deny.
type Rules struct{ Allow, Deny []string }

// Permits reports whether the rules pick a topic. It does not allocate.
func (r Rules) Permits(topic []byte) bool {
	return MatchesAny(r.Allow, topic) && !MatchesAny(r.Deny, topic)
}

// Equal reports whether both have the same filters in the same order.
func (r Rules) Equal(other Rules) bool {
	return slices.Equal(r.Allow, other.Allow) && slices.Equal(r.Deny, other.Deny)
}

// MatchesAny reports whether one of filters matches a topic. It does not allocate.
func MatchesAny(filters []string, topic []byte) bool {
	name := unsafe.String(unsafe.SliceData(topic), len(topic)) // it lives only for this call
	return slices.ContainsFunc(filters, func(filter string) bool { return Matches(filter, name) })
}
