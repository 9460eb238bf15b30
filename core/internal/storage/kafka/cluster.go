package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/core/internal/flow"
)

// From this version on, metadata has the IDs that tell a topic from its successor.
const metadataVersion = 10

// cluster knows Kafka's brokers and asks them for metadata. Sarama's Client
// would too, but cannot be cancelled and does not tell topics' IDs.
type cluster struct {
	s      *Storage
	config *sarama.Config
	// lookups asks about the named topics.
	lookups flow.Convoy[string, *sarama.MetadataResponse]

	mu        sync.Mutex
	byAddress map[string]*broker
	seeds     []*broker
	// live is who the last answer listed, and source is who is asked next.
	live       []*broker
	source     *broker
	controller *broker
	closed     bool
}

func newCluster(s *Storage, config *sarama.Config) *cluster {
	c := &cluster{s: s, config: config, byAddress: map[string]*broker{}}
	for _, address := range s.options.Brokers {
		c.seeds = append(c.seeds, c.at(address))
	}
	c.source = c.seeds[0]
	c.lookups.Lanes = 1
	c.lookups.Send = func(names []string) (*sarama.MetadataResponse, error) {
		return c.metadata(s.ctx, distinct(names))
	}
	return c
}

func distinct(names []string) []string {
	slices.Sort(names)
	return slices.Compact(names)
}

func (c *cluster) at(address string) *broker {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byAddress[address] == nil {
		c.byAddress[address] = newBroker(c, address)
		c.byAddress[address].closed = c.closed
	}
	return c.byAddress[address]
}

// listed returns the broker that an answer gives an ID, or nil.
func (c *cluster) listed(answer *sarama.MetadataResponse, id int32) *broker {
	for _, b := range answer.Brokers {
		if b.ID() == id {
			return c.at(b.Addr())
		}
	}
	return nil
}

// metadata asks one broker about topics, or about all if nil. After a failure
// it is another's turn.
func (c *cluster) metadata(ctx context.Context, topics []string) (*sarama.MetadataResponse, error) {
	c.mu.Lock()
	source := c.source
	c.mu.Unlock()
	answer, err := c.metadataFrom(ctx, source, topics)
	if err != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		all := slices.Clone(c.live)
		for _, seed := range c.seeds {
			if !slices.Contains(all, seed) {
				all = append(all, seed)
			}
		}
		c.source = all[(slices.Index(all, source)+1)%len(all)]
	}
	return answer, err
}

func (c *cluster) metadataFrom(ctx context.Context, source *broker, topics []string) (*sarama.MetadataResponse, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, c.s.options.patience, errNoAnswer)
	defer cancel()
	answer, err := call(ctx, source, func(c *conn) (*sarama.MetadataResponse, error) {
		return c.GetMetadata(&sarama.MetadataRequest{Version: metadataVersion, Topics: topics, AllowAutoTopicCreation: false})
	})
	if err != nil {
		return nil, err
	}
	if len(answer.Brokers) == 0 {
		return nil, fmt.Errorf("broker %q: %w", source.address, sarama.ErrBrokerNotAvailable)
	}
	var live []*broker
	for _, b := range answer.Brokers {
		live = append(live, c.at(b.Addr()))
	}
	controller := c.listed(answer, answer.ControllerID)
	if controller == nil {
		controller = live[0]
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.live, c.controller = live, controller
	return answer, nil
}

// watch asks the brokers in turn who is still among them. A leader that was cut
// off and replaced does not know it, and would go on giving old ends.
func (c *cluster) watch() {
	var known []*broker
	for turn := 0; sleep(c.s.ctx, time.Second); turn++ {
		c.mu.Lock()
		for _, b := range c.live {
			if !slices.Contains(known, b) {
				known = append(known, b)
			}
		}
		witnesses := slices.DeleteFunc(slices.Clone(c.live), func(b *broker) bool { return b.absent.Load() })
		c.mu.Unlock()
		if len(known) < 2 {
			continue
		}
		if len(witnesses) == 0 {
			witnesses = known
		}
		c.hear(witnesses[turn%len(witnesses)], known)
	}
}

func (c *cluster) hear(witness *broker, known []*broker) {
	answer, err := c.metadataFrom(c.s.ctx, witness, []string{})
	if err != nil {
		return
	}
	for _, b := range known {
		absent := !slices.ContainsFunc(answer.Brokers, func(listed *sarama.Broker) bool { return listed.Addr() == b.address })
		if !b.absent.Swap(absent) && absent {
			b.distrust(true)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.source = witness
}

// greet makes first contact, and explains a failure.
func (c *cluster) greet(ctx context.Context) (answer *sarama.MetadataResponse, err error) {
	for range len(c.seeds) + 1 { // a silent broker uses up a whole round
		err = c.s.retry(ctx, c.s.options.patience, func(ctx context.Context) (err error) {
			answer, err = c.metadata(ctx, []string{})
			return err
		})
		if !errors.Is(err, errNoAnswer) {
			break
		}
	}
	if err != nil && ctx.Err() == nil {
		return nil, fmt.Errorf("cannot use Kafka at %q: %s: %w", c.s.options.Brokers, c.s.options.remedy(err), err)
	}
	if err == nil && answer.Version < metadataVersion { // sarama lowers a request without a word
		return nil, fmt.Errorf("cannot use Kafka at %q: its topics have no IDs: upgrade it to 2.8 or later", c.s.options.Brokers)
	}
	return answer, err
}

// remedy says what to do about a failure to connect.
func (o Options) remedy(err error) string {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	network, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, sarama.ErrSASLAuthenticationFailed):
		return "check the SASL username and password"
	case errors.Is(err, sarama.ErrUnsupportedSASLMechanism):
		return "choose a SASL mechanism that this listener has enabled"
	case errors.Is(err, sarama.ErrIllegalSASLState):
		return "this listener takes no SASL login, so leave it out"
	case untrusted:
		return "give the CA that signed its certificate, and use a host name that is in it"
	case network != nil && network.Op == "remote error":
		return "it refused the TLS handshake, so check the client certificate"
	case network != nil && network.Op == "dial", errors.Is(err, errNoAnswer):
		return "check the address, and that Kafka is running"
	case o.TLS == nil:
		return "check that this is a Kafka listener, and whether it wants TLS or a SASL login"
	default:
		return "check that the TLS and SASL settings match this listener's"
	}
}

func (c *cluster) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	for _, b := range c.byAddress {
		b.close()
	}
}
