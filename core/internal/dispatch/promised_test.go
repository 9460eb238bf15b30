package dispatch

import (
	"fmt"
	"testing"

	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/trie"
	"github.com/weirmq/weir/internal/testrig/compat"
)

func TestPromisedEncodings(t *testing.T) {
	route := &Route{Filter: "a/#", Tag: NewTag(2, true, 300), Since: Ends{3, 4}, NoLocal: true, OwesRetained: true}
	route.Confine([]string{"a/withheld"}, []trie.Rules{{Allow: []string{"a/allowed"}, Deny: []string{"a/denied"}}})
	session := storage.MailboxID{1, 15: 2}
	stored := RouteRecord{Route: route, Target: storage.Mailbox{ID: storage.MailboxID{5}, Kind: storage.Stream}, ClientID: "client", Node: 6}.Change(session)
	compat.Encoding(t, "subscription's key", stored.Key)
	compat.Growable(t, "subscription", stored.Value, func(data []byte) ([]byte, error) {
		record, err := ParseRoute(route.Filter, data)
		return record.Change(session).Value, err
	})
	compat.Growable(t, "presence", Presence{Node: 7, Epoch: 8}.Change("").Value, func(data []byte) ([]byte, error) {
		presence, err := ParsePresence(data)
		return presence.Change("").Value, err
	})

	cursor := memory{next: 9, writers: []writer{{10, 11}}, guards: map[[16]byte]map[uint16]struct{}{session: {300: {}}}}
	compat.Growable(t, "cursor", cursor.save(), func(data []byte) ([]byte, error) {
		var loaded memory
		err := loaded.load(data)
		return loaded.save(), err
	})
	compat.Encoding(t, "places in the log", fmt.Sprint(Place("client", 12), Place("other", 1000), message.Position(3, 4)))
}
