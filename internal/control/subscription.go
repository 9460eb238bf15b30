package control

// Subscription is one session's subscription to one filter.
type Subscription struct {
	ClientID, Filter           string
	QoS                        byte
	NoLocal, RetainAsPublished bool
	// Identifier is 0 if it has none.
	Identifier uint32
	// Narrowed says that its permissions keep some of the filter's topics from it.
	Narrowed bool
	// Node is set while its session is connected.
	Node string
}

// Key implements Keyed. No client ID has a NUL.
func (s Subscription) Key() string { return s.ClientID + "\x00" + s.Filter }

// SubscriptionFilter picks the subscriptions that pass every field that is set.
type SubscriptionFilter struct {
	ClientID string
	// Filter is the whole filter, and Contains a part of it.
	Filter, Contains string
	// Topic picks those whose filters match it.
	Topic string
}

// Group is a shared subscription.
type Group struct {
	// Name is the whole filter, with $share.
	Name, Strategy string
	// Members are client IDs, in order. It has only the first, if there are very many.
	Members     []string
	MemberCount int
	// Backlog is nil if storage does not answer.
	Backlog *Backlog
}

// Key implements Keyed.
func (g Group) Key() string { return g.Name }

// Seats are a group's connected members.
type Seats struct {
	Connected, InFlight int
	// Members has how many messages each has in flight, for as many as a Group lists.
	Members map[string]int
}
