package limits

import "math"

// Rates are core.Rates, which documents the fields and is converted to this.
type Rates struct {
	ClientMessagesIn, ClientMessagesOut              int
	ClientBytesIn, ClientBytesOut                    int64
	TotalMessages, ListenerConnects, AddressConnects int
	Refuse                                           bool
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
