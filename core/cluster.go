package core

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirmq/weir/core/internal/storage/redis"
)

// largestClusterPacket keeps a record within the 100 MiB of a Kafka request.
const largestClusterPacket = 96 << 20

// Cluster makes a broker one of up to 256 identical nodes, which keep all
// their state in Kafka and Redis. A zero field means its default.
type Cluster struct {
	// Name prefixes the Kafka topics and Redis keys: weir by default.
	Name string
	// NodeID names this node to operators: the host name by default.
	NodeID string
	// Lease is how long a node may be silent before the others take over its
	// clients and work: 6 s by default.
	Lease time.Duration
	// Partitions is how many the log of messages has, and so how many nodes can
	// dispatch: 12 by default. It counts only when the cluster is created.
	Partitions int
	Kafka      Kafka
	Redis      Redis
}

// Kafka holds a cluster's messages, sessions and APPLICATION streams.
type Kafka struct {
	// Brokers are host:port addresses to find the rest by.
	Brokers []string
	// Replication is the number of copies of a new topic. By default it is 3, or
	// the number of brokers if there are fewer.
	Replication int
	// StreamBudget bounds all APPLICATION streams together, in bytes. By default
	// it is half of the space that they could take up at start.
	StreamBudget int64
	// TLS is off if nil.
	TLS  *ClientTLS
	SASL SASL
}

// SASL is a login to Kafka. The zero value is none.
type SASL struct {
	// Mechanism is plain, scram-sha-256 or scram-sha-512.
	Mechanism          string
	Username, Password string
}

// Redis holds a cluster's DEVICE mailboxes, within Limits.BacklogBudget.
type Redis struct {
	// Addresses are host:port: of one server, of some nodes of a Redis Cluster, or
	// of the sentinels if Sentinel is set.
	Addresses          []string
	Username, Password string
	DB                 int
	// Buckets is how many primaries of a Redis Cluster can share the mailboxes: 16
	// by default. It cannot change once the cluster is created.
	Buckets int
	// TLS is off if nil.
	TLS      *ClientTLS
	Sentinel Sentinel
}

// Sentinel says how to ask Redis Sentinel for the primary. The zero value is not to.
type Sentinel struct {
	// Master is the name under which the sentinels watch it.
	Master             string
	Username, Password string
}

// DefaultCluster returns the values that a Cluster's zero fields stand for.
func DefaultCluster() Cluster { return Cluster{}.withDefaults() }

func (c Cluster) withDefaults() Cluster {
	host, _ := os.Hostname() // the name is only a label
	c.Name, c.NodeID = cmp.Or(c.Name, "weir"), cmp.Or(c.NodeID, host, "weir")
	c.Lease, c.Partitions = cmp.Or(c.Lease, 6*time.Second), cmp.Or(c.Partitions, 12)
	return c
}

var (
	// A dot or colon in a name would let one cluster's topics or keys pass for another's.
	clusterName = regexp.MustCompile(`^[A-Za-z0-9_-]{0,64}$`)
	nodeID      = regexp.MustCompile(`^[A-Za-z0-9._-]{0,253}$`)
	mechanisms  = []string{"plain", "scram-sha-256", "scram-sha-512"}
)

func (c Cluster) check(report reporter) {
	report.unless(clusterName.MatchString(c.Name), "name", "%q cannot start a Kafka topic's name: use up to 64 letters, digits, - and _", c.Name)
	report.unless(nodeID.MatchString(c.NodeID), "node_id", "%q is not like a host name: use up to 253 letters, digits, dots, - and _", c.NodeID)
	report.unless(c.Lease == 0 || c.Lease >= time.Second && c.Lease <= 10*time.Minute, "lease", "%v is out of range: use 1s to 10m", c.Lease)
	report.unless(c.Partitions >= 0 && c.Partitions <= 1024, "partitions", "%d is out of range: use 1 to 1024", c.Partitions)
	c.Kafka.check(report.under("kafka"))
	c.Redis.check(report.under("redis"))
}

func (k Kafka) check(report reporter) {
	checkAddresses(report, "brokers", k.Brokers, "kafka:9092")
	report.unless(k.Replication >= 0 && k.Replication <= math.MaxInt16, "replication", "%d is out of range: use at least 1, and at most the number of brokers", k.Replication)
	report.unless(k.StreamBudget >= 0, "stream_budget", "%d is too small: use at least 1", k.StreamBudget)
	k.TLS.check(report.under("tls"))
	if k.SASL == (SASL{}) {
		return
	}
	choices := strings.Join(mechanisms, ", ")
	report.unless(k.SASL.Mechanism != "", "sasl.mechanism", "is missing: choose from %s", choices)
	report.unless(k.SASL.Mechanism == "" || slices.Contains(mechanisms, k.SASL.Mechanism), "sasl.mechanism", "%q is unknown: choose from %s", k.SASL.Mechanism, choices)
	report.unless(k.SASL.Username != "", "sasl.username", "is missing: set it, or remove sasl")
	report.unless(k.SASL.Password != "", "sasl.password", "is missing: set it, or remove sasl")
}

func (r Redis) check(report reporter) {
	checkAddresses(report, "addresses", r.Addresses, "redis:6379")
	report.unless(r.DB >= 0, "db", "%d is too small: use at least 0", r.DB)
	report.unless(r.Buckets >= 0 && r.Buckets <= redis.MostBuckets, "buckets", "%d is out of range: use 1 to %d", r.Buckets, redis.MostBuckets)
	r.TLS.check(report.under("tls"))
	report.unless(r.Username == "" || r.Password != "", "password", "is missing: set it, or remove username")
	report.unless(r.Sentinel == Sentinel{} || r.Sentinel.Master != "", "sentinel.master", "is missing: give the name under which the sentinels watch Redis")
	report.unless(r.Sentinel.Username == "" || r.Sentinel.Password != "", "sentinel.password", "is missing: set it, or remove username")
}

func checkAddresses(report reporter, key string, addresses []string, example string) {
	report.unless(len(addresses) > 0, key, "is missing: list at least one address, like [%q]", example)
	for i, address := range addresses {
		if err := checkAddress(address); err != nil {
			report(fmt.Sprintf("%s[%d]", key, i), fmt.Errorf("%w: write host:port, like %q", err, example))
		}
	}
}

func checkAddress(address string) error {
	host, port, _ := net.SplitHostPort(address)
	number, _ := strconv.ParseUint(port, 10, 64)
	switch {
	case strings.ContainsAny(address, "/@"): // not quoted, as it may hold a password
		return errors.New("is a URL, but TLS and the login have keys of their own")
	case strings.ContainsAny(address, ", "):
		return fmt.Errorf("%q must be one address, with any others as further items", address)
	case host == "" || number < 1 || number > math.MaxUint16:
		return fmt.Errorf("%q lacks a host or a valid port", address)
	}
	return nil
}
