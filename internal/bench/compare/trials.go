package main

import (
	"time"

	"github.com/weirmq/weir/internal/bench"
)

// trial is a row of the extensions' table: a workload on a Weir with more configured.
type trial struct {
	name, title, workload string
	goal                  goal
	// reference is the broker to compare with, if any, and note describes it.
	reference, note string
	// settings are added to Weir's configuration, with the scene's $NAMES filled in.
	settings string
	// login picks the clients' credentials, and newTopics gives each message its own topic.
	login     login
	newTopics bool
	// handshakes is raised where the wait for each would be the limit.
	handshakes int
	// untilInKafka counts a message once the sink has stored it.
	untilInKafka bool
}

type login int

const (
	anonymous login = iota
	byPassword
	byToken
)

const (
	plainWeir = "without"

	withTokens = "auth: {chain: [tokens]}\nextensions: {tokens: {use: jwt, config: {secret: $SECRET}}}\n"
	withPolicy = withTokens + "acl: {policies: $POLICIES}\n"

	policy = `package weir.authz

allow if input.levels[0] == input.client.claims.site
`
	mosquittoACL = "topic readwrite bench/#\n"
)

var trials = []trial{
	{
		name: "policy", title: "with JWT and a Rego policy", workload: "fanin-q1",
		goal: goal{metric: throughput, times: 0.9}, reference: weirName, note: plainWeir,
		settings: withPolicy, login: byToken,
	},
	{
		name: "new-topics", title: "with those, and a new topic in every message", workload: "fanin-q1",
		goal: goal{metric: throughput, times: 0.5}, reference: mosquittoName, note: "Mosquitto with an ACL file",
		settings: withPolicy, login: byToken, newTopics: true,
	},
	{
		name: "intercept", title: "through a Rust WASM `Intercept`", workload: "fanin-q1",
		goal: goal{metric: throughput, times: 0.5}, reference: weirName, note: plainWeir,
		settings: "extensions: {check: {wasm: $EXAMPLES/validator.wasm, config: {format: any}}}\n",
	},
	{
		name: "outage", title: "while an integration's target is down", workload: "fanin-q1",
		goal: goal{metric: throughput, times: 0.8}, reference: weirName, note: plainWeir,
		settings: "integrations: {hook: {use: http, topics: [bench/#], config: {url: $WEB/down}}}\n",
	},
	{
		name: "kafka-sink", title: "into the Kafka sink", workload: "fanin-q1",
		goal: goal{metric: throughput, times: 1}, reference: mosquittoName, note: "Mosquitto, with no sink",
		settings: "integrations: {out: {use: kafka, topics: [bench/#], config: {brokers: [$KAFKA], topic: " + sinkTopic + "}}}\n", untilInKafka: true,
	},
	{
		name: "rates", title: "with every rate limit set, and none reached", workload: "fanin-q1",
		goal: goal{metric: throughput, times: 0.95}, reference: weirName, note: plainWeir,
		settings: "limits: {sessions: 1000000}\nrates: {client_messages_in: 1e8, client_messages_out: 1e8, total_messages: 1e8, " +
			"client_bytes_in: 10GiB, client_bytes_out: 10GiB, listener_connects: 1e5, address_connects: 1e5}\n",
	},
	{
		name: "wasm-login", title: "through a Rust WASM authenticator", workload: "idle",
		goal: goal{metric: connects, times: 0.8}, reference: weirName, note: "anonymous",
		settings: "auth: {chain: [users]}\nextensions: {users: {wasm: $EXAMPLES/auth-rust.wasm, config: {users: {bench: $SECRET}}}}\n", login: byPassword,
	},
	{
		name: "process-login", title: "through `jwt`, in a process", workload: "idle",
		goal: goal{metric: connects, times: 0.6}, reference: weirName, note: "anonymous",
		settings: withTokens, login: byToken,
	},
	{
		name: "slow-login", title: "through a WASM authenticator that waits 50 ms on HTTP", workload: "idle",
		goal:     goal{metric: connects, absolute: 2000},
		settings: "auth: {chain: [devices]}\nextensions: {devices: {wasm: $EXAMPLES/registry.wasm, http: {allow: [$WEB]}, config: {url: $WEB/slow}}}\n",
		login:    byPassword, handshakes: 256,
	},
}

func (t trial) config(o *options) bench.Config {
	config := o.config(t.workload)
	if config.Handshakes = t.handshakes; t.newTopics {
		config.Topics = 1 << 30
	}
	if config.Shape == bench.Idle {
		config.Duration = time.Millisecond // only the connecting counts
	}
	return config
}

// referenceRow keeps the plain runs of Weir apart from those of other tables: the
// margins are small, so these must be measured right beside the trials.
func (t trial) referenceRow() string {
	switch {
	case t.newTopics:
		return t.name
	case t.reference == weirName:
		return "plain " + t.workload
	default:
		return t.workload
	}
}
