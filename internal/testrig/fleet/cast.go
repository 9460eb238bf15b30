package fleet

import "github.com/weirmq/weir/core/codec"

// Applications matches the client IDs that the broker must treat as APPLICATION.
const Applications = "app-*"

// role is what one client does. Its session is persistent unless it is clean.
type role struct {
	name           string
	version        codec.Version
	clean          bool
	receiveMaximum uint32
	// A restless client keeps leaving for a while: with a DISCONNECT, without one,
	// or without even closing the connection.
	restless bool
	// An impatient client abandons a broker that has fallen silent.
	impatient bool

	// A publisher picks from qos, and keeps up to window messages unfinished.
	qos    []byte
	window int
	// reusesIDs takes the lowest free packet ID, so that one which the broker
	// wrongly remembers soon costs a message.
	reusesIDs bool

	// filters are subscribed at once, and gradual one by one during the run.
	// toggled is subscribed and unsubscribed again and again.
	filters, gradual []codec.Subscription
	toggled          *codec.Subscription
	// A fleeting client holds no publisher back. If it is clean, it subscribes anew
	// on each connection.
	fleeting bool
	// An auditor connects only when the publishers have finished.
	auditor bool

	will bool
	// A client with a willDelay, in seconds, never uses a client ID again, since
	// that would cancel the will.
	willDelay uint32
}

func cast() []role {
	const v3, v5 = codec.V311, codec.V5
	type filters = []codec.Subscription
	at := func(qos byte, filter string) codec.Subscription { return codec.Subscription{Filter: filter, QoS: qos} }
	var (
		ones   = at(1, "$share/ones/data/+/temperature")
		twos   = at(2, "$share/twos/data/+/humidity")
		sticky = at(2, "$share/sticky/data/+/door/#")
		alarms = at(1, "alarm/+")
	)
	return []role{
		{name: "pub-a", version: v5, qos: []byte{1}, window: 48},
		{name: "pub-b", version: v3, qos: []byte{1}, window: 8, reusesIDs: true, impatient: true},
		{name: "pub-c", version: v5, qos: []byte{2}, window: 48, reusesIDs: true, impatient: true},
		{name: "pub-d", version: v3, qos: []byte{2}, window: 8, restless: true},
		{name: "pub-e", version: v5, qos: []byte{1, 2}, window: 16, reusesIDs: true, restless: true},
		{name: "pub-f", version: v3, qos: []byte{1, 2}, window: 1, reusesIDs: true},

		{name: "overlapping", version: v5, impatient: true, receiveMaximum: 1000, filters: filters{at(1, "data/#"), at(2, "+/+/temperature")}},
		{name: "old", version: v3, filters: filters{at(2, "data/+/humidity"), at(1, "state/#")}},
		{name: "one-by-one", version: v5, receiveMaximum: 1, filters: filters{alarms}},
		{name: "narrow", version: v5, receiveMaximum: 3, filters: filters{at(2, "alarm/#"), at(2, "will/+")}},
		{name: "away-1", version: v3, restless: true, filters: filters{at(1, "data/+/door/+")}},
		{name: "away-2", version: v5, restless: true, receiveMaximum: 32, filters: filters{at(2, "data/+/door/#")}},
		{name: "app-all", version: v5, impatient: true, filters: filters{at(2, "#")}},
		{name: "app-away", version: v3, restless: true, filters: filters{at(1, "data/+/humidity"), at(2, "state/#")}},

		{name: "fickle", version: v5, receiveMaximum: 200, filters: filters{alarms}, toggled: new(at(2, "data/+/temperature"))},
		{name: "app-fickle", version: v3, filters: filters{alarms}, toggled: new(at(1, "data/#"))},
		{name: "latecomer", version: v5, receiveMaximum: 8, filters: filters{alarms}, gradual: filters{
			at(1, "state/pub-a/#"), at(2, "state/pub-c/+"), at(2, "state/pub-e/#"), at(1, "state/pub-b/+"), at(2, "state/pub-d/#"),
		}},
		{name: "auditor", version: v5, auditor: true, filters: filters{at(1, "state/#")}},

		{name: "ones-1", version: v5, receiveMaximum: 4, filters: filters{ones}},
		{name: "ones-2", version: v3, restless: true, filters: filters{ones}},
		{name: "ones-3", version: v5, filters: filters{ones}},
		{name: "ones-4", version: v5, toggled: &ones},
		{name: "twos-1", version: v5, impatient: true, receiveMaximum: 4, filters: filters{twos}},
		{name: "twos-2", version: v3, filters: filters{twos}},
		{name: "twos-3", version: v5, restless: true, filters: filters{twos}},
		{name: "app-sticky-1", version: v5, filters: filters{sticky}},
		{name: "app-sticky-2", version: v3, restless: true, filters: filters{sticky}},

		{name: "will-steady", version: v5, will: true},
		{name: "will-clean", version: v3, will: true, clean: true, restless: true},
		{name: "will-restless", version: v5, will: true, restless: true},
		{name: "will-delayed", version: v5, will: true, willDelay: 1},
	}
}

func fleetingCast() []role {
	const v3, v5 = codec.V311, codec.V5
	type filters = []codec.Subscription
	brief := codec.Subscription{Filter: "$share/brief/data/#", QoS: 1}
	return []role{
		{name: "clean-steady", version: v5, fleeting: true, clean: true, filters: filters{{Filter: "data/#", QoS: 2}}},
		{name: "clean-away", version: v3, fleeting: true, clean: true, restless: true, filters: filters{{Filter: "data/#", QoS: 1}}},
		{name: "clean-ones", version: v5, fleeting: true, clean: true, restless: true, filters: filters{{Filter: "$share/ones/data/+/temperature", QoS: 1}}},
		{name: "twos-4", version: v5, fleeting: true, receiveMaximum: 2, toggled: &codec.Subscription{Filter: "$share/twos/data/+/humidity", QoS: 2}},
		{name: "brief-1", version: v5, fleeting: true, toggled: &brief},
		{name: "brief-2", version: v3, fleeting: true, restless: true, toggled: &brief},
	}
}
