package access

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/trie"
	"github.com/weirmq/weir/sdk"
)

// MayPublish reports whether the client may publish to a topic name. It does
// not allocate.
func (g *Grant) MayPublish(topic []byte) bool {
	rules := g.terms.GetPublish()
	// The string lives only for this call.
	return rules == nil || permits(rules, unsafe.String(unsafe.SliceData(topic), len(topic)))
}

// MaySubscribe reports whether the client may subscribe to a filter, given
// without $share/group/. See Withheld for what it then receives.
func (g *Grant) MaySubscribe(filter string) bool {
	rules := g.terms.GetSubscribe()
	return rules == nil || permits(rules, filter)
}

// Withheld returns the deny filters that overlap an allowed subscription.
// Topics that match one of them must not be delivered, retained ones included.
func (g *Grant) Withheld(filter string) []string {
	return overlapping(g.terms.GetSubscribe().GetDeny(), filter)
}

func overlapping(rules []string, filter string) (found []string) {
	for _, rule := range rules {
		if trie.Overlaps(rule, filter) {
			found = append(found, rule)
		}
	}
	return found
}

// permits serves both actions, as a topic name is a filter that matches itself.
func permits(rules *sdk.TopicRules, filter string) bool {
	covers := func(rule string) bool { return trie.Covers(rule, filter) }
	return slices.ContainsFunc(rules.Allow, covers) && !slices.ContainsFunc(rules.Deny, covers)
}

// checkRules also refuses a shared filter, which as a rule would match nothing:
// a denial would be lost in silence.
func checkRules(action string, rules *sdk.TopicRules) error {
	for _, filter := range slices.Concat(rules.GetAllow(), rules.GetDeny()) {
		if group, _ := codec.SplitShared(filter); group != "" || !codec.ValidFilter(filter) {
			return fmt.Errorf("the %s rule %.200q is not a plain topic filter", action, filter)
		}
	}
	return nil
}
