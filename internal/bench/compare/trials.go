package main

import (
	"github.com/weirmq/weir/internal/bench"
)

// trial is a row of the extensions' table: a workload on a Weir with more configured.
type trial struct {
	goal
	title    string
	workload string
	// settings are added to Weir's configuration, with the scene's $NAMES filled in.
	settings string
	// login picks the clients' credentials, and newTopics gives each message its own topic.
	login     login
	newTopics bool
	// handshakes is raised where the wait for each would be the limit.
	handshakes int
	// untilInKafka counts a message once the sink has stored it.
	untilInKafka bool

	config bench.Config
}

type login int

const (
	anonymous login = iota
	byPassword
	byToken
)

const (
	plainWeir = "the same without"

	withTokens = "auth: {chain: [tokens]}\nextensions: {tokens: {use: jwt, config: {secret: $SECRET}}}\n"
	withPolicy = withTokens + "acl: {policies: $POLICIES}\n"

	policy = `package weir.authz

allow if input.levels[0] == input.client.claims.site
`
	mosquittoACL = "topic readwrite bench/#\n"
)

func besidePlain(m metric, times float64) goal {
	return goal{metric: m, reference: weirName, referenceNote: plainWeir, times: times}
}

var trials = []trial{
	{
		title: "with JWT and a Rego policy", workload: "fanin-q1", goal: besidePlain(throughput, 0.9),
		settings: withPolicy, login: byToken,
	},
	{
		title: "the same, with a new topic in every message", workload: "fanin-q1",
		goal:     goal{metric: throughput, reference: mosquittoName, referenceNote: "Mosquitto with an ACL file", times: 0.5},
		settings: withPolicy, login: byToken, newTopics: true,
	},
	{
		title: "through a Rust WASM `Intercept`", workload: "fanin-q1", goal: besidePlain(throughput, 0.5),
		settings: "extensions: {check: {wasm: $EXAMPLES/validator.wasm, config: {format: any}}}\n",
	},
	{
		title: "while an integration's target is down", workload: "fanin-q1", goal: besidePlain(throughput, 0.8),
		settings: "integrations: {hook: {use: http, topics: [bench/#], config: {url: $WEB/down}}}\n",
	},
	{
		title: "into the Kafka sink", workload: "fanin-q1",
		goal:     goal{metric: throughput, reference: mosquittoName, referenceNote: "Mosquitto, with no sink", times: 1},
		settings: "integrations: {out: {use: kafka, topics: [bench/#], config: {brokers: [$KAFKA], topic: " + sinkTopic + "}}}\n", untilInKafka: true,
	},
	{
		title: "with every rate limit set, and none reached", workload: "fanin-q1", goal: besidePlain(throughput, 0.95),
		settings: "limits: {sessions: 1000000}\nrates: {client_messages_in: 1e8, client_messages_out: 1e8, total_messages: 1e8, " +
			"client_bytes_in: 10GiB, client_bytes_out: 10GiB, listener_connects: 1e5, address_connects: 1e5}\n",
	},
	{
		title: "through a Rust WASM authenticator", workload: "idle", goal: besidePlain(connects, 0.8),
		settings: "auth: {chain: [users]}\nextensions: {users: {wasm: $EXAMPLES/auth-rust.wasm, config: {users: {bench: $SECRET}}}}\n", login: byPassword,
	},
	{
		title: "through `jwt`, in a process", workload: "idle", goal: besidePlain(connects, 0.6),
		settings: withTokens, login: byToken,
	},
	{
		title: "through a WASM authenticator that waits 50 ms on HTTP", workload: "idle", goal: goal{metric: connects, absolute: 2000},
		settings: "auth: {chain: [devices]}\nextensions: {devices: {wasm: $EXAMPLES/registry.wasm, http: {allow: [$WEB]}, config: {url: $WEB/slow}}}\n",
		login:    byPassword, handshakes: 256,
	},
}

func trialsOn(config bench.Config) (found []trial) {
	for _, t := range trials {
		if t.workload == config.Name {
			t.config = config
			t.config.Handshakes = t.handshakes
			if t.newTopics {
				t.config.Topics = 1 << 30
			}
			found = append(found, t)
		}
	}
	return found
}

// The outcomes of a trial are kept under two names of its own.
func (t trial) name() string          { return "`" + t.workload + "` " + t.title }
func (t trial) referenceName() string { return t.name() + ", reference" }
