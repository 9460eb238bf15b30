package dispatch

import (
	"github.com/weirmq/weir/core/internal/pack"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/trie"
)

// The Routes space has three kinds of key, told apart by their length: a
// session's ID and a filter, for a RouteRecord; the ID alone, for the session's
// Presence; and something shorter, for the Presence of a partition's lead.
//
// A sink's declaration has a key that starts with SinkPrefix, which is no session's ID.
//
// The others start with the session's ID, not the client's, so that a record which a
// crash leaves behind can never join a later session.
const (
	recordVersion = 1
	idSize        = len(storage.MailboxID{})

	SinkPrefix = "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xffsink/"
)

// RouteKey returns the key of a subscription or, with no filter, of a Presence.
func RouteKey(session storage.MailboxID, filter string) string { return string(session[:]) + filter }

// SplitRouteKey is the reverse of RouteKey. It fails for the key of a lead.
func SplitRouteKey(key string) (session storage.MailboxID, filter string, ok bool) {
	if len(key) < idSize {
		return session, "", false
	}
	return storage.MailboxID([]byte(key[:idSize])), key[idSize:], true
}

// RouteRecord is a stored subscription, with all that a node needs to dispatch
// to a session that it does not have.
type RouteRecord struct {
	// Route leads nowhere yet.
	Route *Route
	// Target is the mailbox that it leads to: the session's, or a group's.
	Target   storage.Mailbox
	ClientID string
	// Node has the session if that is not persistent, and is 0 if it is.
	Node uint64
	// Tentative says that Target is only a proposal for a group that may exist.
	Tentative bool
}

// Change returns what stores the record for a session.
func (r RouteRecord) Change(session storage.MailboxID) storage.Change {
	data := pack.Mailbox([]byte{recordVersion}, r.Target)
	data = pack.Flag(pack.Number(pack.Bytes(data, r.ClientID), r.Node), r.Tentative)
	data = pack.Flag(pack.Bytes(data, r.Route.Tag), r.Route.NoLocal)
	data = pack.Number(data, len(r.Route.Since))
	for _, offset := range r.Route.Since {
		data = pack.Number(data, offset)
	}
	data = pack.Number(appendFilters(data, r.Route.Withheld()), len(r.Route.Narrow()))
	for _, rules := range r.Route.Narrow() {
		data = appendFilters(appendFilters(data, rules.Allow), rules.Deny)
	}
	data = pack.Flag(data, r.Route.OwesRetained)
	return storage.Change{Space: storage.Routes, Key: RouteKey(session, r.Route.Filter), Value: data}
}

// ParseRoute reads a RouteRecord. It keeps no part of data.
func ParseRoute(filter string, data []byte) (RouteRecord, error) {
	r := pack.ReadVersion(data, recordVersion)
	record := RouteRecord{Target: r.Mailbox(), ClientID: r.Text(), Node: r.Number(), Tentative: r.Flag()}
	route := &Route{Filter: filter, Tag: Tag(r.Text()), NoLocal: r.Flag()}
	if count := r.Count(); count > 0 {
		route.Since = make(Ends, count)
	}
	for i := range route.Since {
		route.Since[i] = r.Number()
	}
	withheld := readFilters(&r)
	var narrow []trie.Rules
	if r.More() {
		for range r.Count() {
			narrow = append(narrow, trie.Rules{Allow: readFilters(&r), Deny: readFilters(&r)})
		}
	}
	route.Confine(withheld, narrow)
	route.OwesRetained = r.More() && r.Flag()
	if err := route.Tag.Check(); err != nil {
		r.Fail(err)
	}
	record.Route = route
	return record, r.Err()
}

func appendFilters(data []byte, filters []string) []byte {
	data = pack.Number(data, len(filters))
	for _, filter := range filters {
		data = pack.Bytes(data, filter)
	}
	return data
}

func readFilters(r *pack.Reader) (filters []string) {
	for range r.Count() {
		filters = append(filters, r.Text())
	}
	return filters
}

// Presence says which node of a cluster reads a mailbox, and under what epoch.
type Presence struct {
	// Node is 0 while nobody does.
	Node, Epoch uint64
}

// Sighting is a Presence, and when this node heard of it in Unix milliseconds.
type Sighting struct {
	Presence
	Heard int64
}

// Change returns what stores the Presence.
func (p Presence) Change(key string) storage.Change {
	return storage.Change{Space: storage.Routes, Key: key, Value: pack.Number(pack.Number([]byte{recordVersion}, p.Node), p.Epoch)}
}

// ParsePresence reads a Presence.
func ParsePresence(data []byte) (Presence, error) {
	r := pack.ReadVersion(data, recordVersion)
	p := Presence{Node: r.Number(), Epoch: r.Number()}
	return p, r.Err()
}
