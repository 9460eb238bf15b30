package config

import "github.com/weirmq/weir/core"

// Rates are core.Rates with units. Zero is no limit.
type Rates struct {
	ClientMessagesIn  int    `yaml:"client_messages_in,omitempty"`
	ClientBytesIn     Size   `yaml:"client_bytes_in,omitempty"`
	ClientMessagesOut int    `yaml:"client_messages_out,omitempty"`
	ClientBytesOut    Size   `yaml:"client_bytes_out,omitempty"`
	TotalMessages     int    `yaml:"total_messages,omitempty"`
	ListenerConnects  int    `yaml:"listener_connects,omitempty"`
	AddressConnects   int    `yaml:"address_connects,omitempty"`
	Excess            string `yaml:"excess,omitempty" oneof:"slow refuse"`
}

func (r Rates) options() core.Rates {
	return core.Rates{
		ClientMessagesIn: r.ClientMessagesIn, ClientBytesIn: int64(r.ClientBytesIn),
		ClientMessagesOut: r.ClientMessagesOut, ClientBytesOut: int64(r.ClientBytesOut),
		TotalMessages: r.TotalMessages, ListenerConnects: r.ListenerConnects, AddressConnects: r.AddressConnects,
		Refuse: r.Excess == "refuse",
	}
}
