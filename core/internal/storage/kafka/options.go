package kafka

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"regexp"
	"strings"
	"time"

	"github.com/IBM/sarama"
	"github.com/rcrowley/go-metrics"
	"github.com/xdg-go/scram"
)

// Options say where Kafka is and how to use it.
type Options struct {
	// Brokers are host:port pairs, of which one has to answer.
	Brokers []string
	// Cluster begins the name of every topic. It is "weir" if empty.
	Cluster string
	// ClientID names the node in Kafka's logs and quotas. It is "weir" if empty.
	ClientID string
	TLS      *tls.Config
	SASL     SASL
	// Replication is for new topics. If 0 it is the number of brokers, up to 3.
	Replication int
	// MaxRecordBytes is the largest record or Table value, 17 MiB if 0.
	MaxRecordBytes int
	// IndexDir holds the Table's local index, which is emptied at Open.
	IndexDir string
	// Logger discards if nil.
	Logger *slog.Logger

	// patience is usualPatience, except in tests that a busy machine must not fail.
	patience time.Duration
}

// SASL is a login. The zero value is none.
type SASL struct {
	// Mechanism is plain, scram-sha-256 or scram-sha-512.
	Mechanism          string
	Username, Password string
}

// A cluster's name has no dot, so that no topic can belong to two clusters.
var clusterName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,100}$`)

func (o Options) withDefaults() Options {
	o.Cluster = cmp.Or(o.Cluster, "weir")
	o.ClientID = cmp.Or(o.ClientID, "weir")
	o.MaxRecordBytes = cmp.Or(o.MaxRecordBytes, 17<<20)
	o.patience = cmp.Or(o.patience, usualPatience)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	return o
}

// largestBatch is the max.message.bytes that the topics need.
func (o Options) largestBatch() int {
	return max(o.MaxRecordBytes+maxKey, batchBytes) + batchOverhead
}

func (o Options) check() error {
	most := int(min(sarama.MaxRequestSize, sarama.MaxResponseSize)) - maxKey - 2*batchOverhead
	switch {
	case len(o.Brokers) == 0:
		return errors.New("no Kafka broker is given: name at least one, as host:port")
	case !clusterName.MatchString(o.Cluster):
		return fmt.Errorf("the cluster name %q cannot begin Kafka topics: use up to 100 letters, digits, '-' and '_'", o.Cluster)
	case o.Replication < 0 || o.Replication > math.MaxInt16:
		return fmt.Errorf("the Kafka replication %d is out of range: use 1 up to the number of brokers", o.Replication)
	case o.MaxRecordBytes < 0 || o.MaxRecordBytes > most:
		return fmt.Errorf("records of %d bytes cannot pass through Kafka, only of up to %d: lower the packet size limit", o.MaxRecordBytes, most)
	case o.IndexDir == "":
		return errors.New("the folder for the index of the Kafka topics has no name")
	}
	for _, address := range o.Brokers {
		if _, _, err := net.SplitHostPort(address); err != nil {
			return fmt.Errorf("the Kafka broker %q is not host:port: %w", address, err)
		}
	}
	return nil
}

// protocol checks the options and returns sarama's share of them.
func (o Options) protocol() (*sarama.Config, error) {
	if err := cmp.Or(o.check(), o.SASL.check()); err != nil {
		return nil, err
	}
	config := sarama.NewConfig()
	config.Version = sarama.MaxVersion // each request is lowered to what the broker knows
	config.ClientID = o.ClientID
	config.MetricRegistry = noMetrics{metrics.NewRegistry()}
	// Contexts end requests.
	config.Net.ReadTimeout, config.Net.WriteTimeout = time.Hour, time.Hour
	if login := &config.Net.SASL; o.SASL != (SASL{}) {
		login.Enable, login.Version = true, sarama.SASLHandshakeV1
		login.User, login.Password = o.SASL.Username, o.SASL.Password
		login.Mechanism = sarama.SASLMechanism(strings.ToUpper(o.SASL.Mechanism))
		login.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramClient{hash: scramHashes[login.Mechanism]} }
	}
	if err := config.Validate(); err != nil {
		return nil, fmt.Errorf("the Kafka settings: %w", err)
	}
	return config, nil
}

var scramHashes = map[sarama.SASLMechanism]scram.HashGeneratorFcn{
	sarama.SASLTypeSCRAMSHA256: scram.SHA256,
	sarama.SASLTypeSCRAMSHA512: scram.SHA512,
}

func (s SASL) check() error {
	mechanism := sarama.SASLMechanism(strings.ToUpper(s.Mechanism))
	switch {
	case s == SASL{}:
		return nil
	case mechanism != sarama.SASLTypePlaintext && scramHashes[mechanism] == nil:
		return fmt.Errorf("the Kafka SASL mechanism %q is unknown: use plain, scram-sha-256 or scram-sha-512", s.Mechanism)
	case s.Username == "" || s.Password == "":
		return errors.New("a Kafka SASL login needs a username and a password")
	}
	return nil
}

type scramClient struct {
	*scram.ClientConversation
	hash scram.HashGeneratorFcn
}

func (c *scramClient) Begin(username, password, authorizationID string) error {
	// Kafka does not normalize names or passwords.
	client, err := c.hash.NewClientUnprepped(username, password, authorizationID)
	if err == nil {
		c.ClientConversation = client.NewConversation()
	}
	return err
}

// noMetrics spares every request the upkeep of sarama's histograms.
type noMetrics struct{ metrics.Registry }

func (n noMetrics) GetOrRegister(name string, create any) any {
	switch create.(type) {
	case func() metrics.Histogram:
		return metrics.NilHistogram{}
	case func() metrics.Meter:
		return metrics.NilMeter{}
	default:
		return n.Registry.GetOrRegister(name, create)
	}
}
