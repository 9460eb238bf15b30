package access

import "github.com/weirmq/weir/sdk"

// Selection picks the clients to authorize again. The zero value picks all.
type Selection struct {
	// IDs is nil for any client ID.
	IDs        map[string]bool
	identities map[string]bool
	attributes map[string]string
}

// Select takes a request over.
func Select(r *sdk.RecheckRequest) Selection {
	return Selection{setOf(r.GetClientIds()), setOf(r.GetIdentities()), r.GetAttributes()}
}

func setOf(names []string) map[string]bool {
	if len(names) == 0 {
		return nil
	}
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// Picks reports whether a client is among them.
func (s Selection) Picks(clientID string, g *Grant) bool {
	for name, want := range s.attributes {
		if value, ok := g.terms.GetAttributes()[name]; !ok || value != want {
			return false
		}
	}
	return (s.IDs == nil || s.IDs[clientID]) && (s.identities == nil || s.identities[g.Identity])
}
