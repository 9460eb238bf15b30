package limits

import "math"

// Rates bound how much may happen in a second. A zero field is no bound.
type Rates struct {
	// ClientMessagesIn and ClientBytesIn bound the PUBLISH packets from one
	// connection, and ClientMessagesOut and ClientBytesOut those to it. Each that
	// an authenticator grants a client replaces the one here.
	ClientMessagesIn, ClientMessagesOut int
	ClientBytesIn, ClientBytesOut       int64
	// TotalMessages bounds what all clients of all nodes publish together.
	TotalMessages int
	// ListenerConnects bounds the new connections of each listener, and
	// AddressConnects those from one IP address, or IPv6 /64, to one node.
	ListenerConnects, AddressConnects int
	// Refuse turns away what clients send beyond a rate. By default they are slowed.
	Refuse bool
}

// CheckRates is Check for Rates.
func CheckRates(r Rates, report func(key string, err error)) {
	count := func(key string, value int) { checkRange(report, key, int64(value), 1, 1_000_000_000) }
	count("client_messages_in", r.ClientMessagesIn)
	count("client_messages_out", r.ClientMessagesOut)
	checkRange(report, "client_bytes_in", r.ClientBytesIn, 1, math.MaxInt64)
	checkRange(report, "client_bytes_out", r.ClientBytesOut, 1, math.MaxInt64)
	count("total_messages", r.TotalMessages)
	count("listener_connects", r.ListenerConnects)
	count("address_connects", r.AddressConnects)
}
