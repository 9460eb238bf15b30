package dispatch

import (
	"maps"
	"slices"
)

// GroupNames returns the names of all shared groups, in no order.
func (r *Routes) GroupNames() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.AppendSeq(make([]string, 0, len(r.groups)), maps.Keys(r.groups))
}

// Members returns a shared group, or nil, and its members' client IDs in no order.
func (r *Routes) Members(name string) (group *Destination, clientIDs []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	g := r.groups[name]
	if g == nil {
		return nil, nil
	}
	clientIDs = make([]string, 0, len(g.members))
	for _, m := range g.members {
		clientIDs = append(clientIDs, m.clientID)
	}
	return g.route.To, clientIDs
}
