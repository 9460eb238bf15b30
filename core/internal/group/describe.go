package group

import (
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

// For returns the strategy of a group with that kind of mailbox.
func (s Strategy) For(kind storage.Kind) Strategy {
	if s == ByPublisher || s == ByClientType && kind == storage.Stream {
		return ByPublisher
	}
	return RoundRobin
}

// Seats counts a running group's connected members, and names those that are listed.
func (gs *Groups) Seats(d *dispatch.Destination, listed func(clientID string) bool) (seats control.Seats, running bool) {
	g := gs.running[d]
	if g == nil {
		return seats, false
	}
	seats.Members = map[string]int{}
	for _, m := range g.members {
		if seats.InFlight += m.loans.Len(); m.paused {
			continue // it has unsubscribed
		}
		if seats.Connected++; listed(m.ClientID) {
			seats.Members[m.ClientID] = m.loans.Len()
		}
	}
	return seats, true
}
