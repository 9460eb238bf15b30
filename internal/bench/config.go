package bench

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/bench/proc"
)

const (
	maxSize   = 255 << 20 // leaves room for topic and properties in the largest packet
	maxWindow = 65_535    // there are no more packet identifiers
	maxFlows  = 10_000_000
	maxRate   = 1e9
	maxPrefix = 1024
	// spareDescriptors is kept for what is not a connection.
	spareDescriptors = 16
)

var versions = map[string]codec.Version{"3.1": codec.V31, "3.1.1": codec.V311, "5": codec.V5, "5.0": codec.V5}

// Config describes one run. Its errors name the flags of `weir bench`.
type Config struct {
	Workload `json:"workload"`

	// URL is tcp://, tls://, ws:// or wss://; a bare address means tcp.
	URL string
	// SubscriberURL, if set, is where the subscribers connect: another node.
	SubscriberURL      string
	TLS                TLSOptions
	Username, Password string
	// Version is "3.1", "3.1.1" or "5".
	Version string
	// Properties adds typical MQTT 5 properties to every message.
	Properties bool
	// Size is that of a payload, in bytes.
	Size int
	// Topics is how many distinct topics the publishers go through, or each
	// publisher of a pair. Zero leaves it to the shape.
	Topics                int
	IDPrefix, TopicPrefix string

	// Rate is the messages a second of all publishers together. Zero sends as
	// fast as the windows allow.
	Rate     float64
	Duration time.Duration
	// Messages, if not zero, is how many each publisher sends, however long that takes.
	Messages int
	// Stalled is how many more subscribers there are that never read a message.
	Stalled int
	// Storm, if not zero, is how often all clients of an idle workload drop their
	// connections and come back. A storm waits for the last one to end.
	Storm time.Duration
	// Abandon leaves without a word and removes no session, for a broker that is
	// about to be thrown away.
	Abandon bool
	// Handshakes, if not zero, is how many clients connect at once.
	Handshakes int
	// Timeout is how long connecting may go without progress.
	Timeout time.Duration
	// Drain is how long outstanding messages may go without progress before they
	// count as missing.
	Drain time.Duration

	// BrokerPIDs are the processes whose CPU time and memory are added up.
	BrokerPIDs []int
	// Progress, if set, is called about once a second. The run waits for it.
	Progress func(Progress) `json:"-"`

	portable bool // lets tests use goroutines for plain TCP
}

// NewConfig returns the default settings for a workload.
func NewConfig(w Workload) Config {
	return Config{
		Workload: w, URL: "tcp://127.0.0.1:1883", Version: "3.1.1", Size: 64,
		IDPrefix: "wb", TopicPrefix: "bench",
		Duration: 3 * time.Second, Timeout: 10 * time.Second, Drain: 5 * time.Second,
	}
}

// Check reports the settings that cannot work, without opening anything.
func (c *Config) Check() error {
	var problems []error
	require := func(ok bool, format string, args ...any) {
		if !ok {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	version, known := versions[c.Version]
	require(known, "--protocol must be 3.1, 3.1.1 or 5, not %q", c.Version)
	require(!c.Properties || version == codec.V5, "--properties needs --protocol 5")
	require(c.Password == "" || c.Username != "" || version == codec.V5, "before MQTT 5, a password needs --username")
	require(len(c.Username) <= 65_535 && len(c.Password) <= 65_535, "a user name or password may have 65,535 bytes at most")
	require(c.QoS >= 0 && c.QoS <= 2, "--qos must be 0, 1 or 2, not %d", c.QoS)
	require(c.Size >= stampSize && c.Size <= maxSize, "--size must be from %d to %d bytes, not %d", stampSize, maxSize, c.Size)
	require(c.Subscribers >= 1, "--subscribers must be at least 1, not %d", c.Subscribers)
	require(c.Topics >= 0, "--topics must not be negative")
	require(c.Messages >= 0, "--messages must not be negative")
	require(c.Rate == 0 || c.Rate >= 0.001 && c.Rate <= maxRate, "--rate must be 0, or from 0.001 to %.0f, not %v", maxRate, c.Rate)
	require(c.Duration > 0 || c.Messages > 0, "--duration must be positive, not %v", c.Duration)
	require(c.Timeout > 0, "--timeout must be positive, not %v", c.Timeout)
	require(c.Drain > 0, "--drain must be positive, not %v", c.Drain)
	require(len(c.BrokerPIDs) == 0 || slices.Min(c.BrokerPIDs) > 0, "--pid must be positive")
	require(len(c.IDPrefix) <= maxPrefix && utf8.ValidString(c.IDPrefix), "--id-prefix must be UTF-8 of at most %d bytes", maxPrefix)
	require(len(c.TopicPrefix) <= maxPrefix && codec.ValidTopic(c.TopicPrefix) && !strings.HasPrefix(c.TopicPrefix+"/", "$share/"),
		"--topic-prefix must be a topic name without wildcards, not %q", c.TopicPrefix)

	if c.Shape == Idle {
		require(c.Publishers == 0 && c.Window == 0 && c.Topics == 0 && c.Rate == 0 && c.Messages == 0,
			"%s publishes nothing, so --publishers, --window, --topics, --rate and --messages do not apply", c.Name)
		return errors.Join(problems...)
	}
	require(c.Publishers >= 1, "--publishers must be at least 1, not %d", c.Publishers)
	require(c.Window >= 1 && c.Window <= maxWindow, "--window must be from 1 to %d, not %d", maxWindow, c.Window)
	require(c.Shape != Pairs || c.Publishers == c.Subscribers, "%s makes pairs, so --publishers and --subscribers must be equal", c.Name)
	require(c.Publishers <= maxFlows/max(c.receivers(), 1), "--publishers times the subscribers of each may be %d at most", maxFlows)
	return errors.Join(problems...)
}

func (c *Config) checkDescriptors() error {
	if limit := proc.DescriptorLimit(); c.clients() > limit-spareDescriptors {
		return fmt.Errorf("%d connections need more open files than the %d allowed: raise `ulimit -n`, for the broker too, or use fewer clients",
			c.clients(), limit)
	}
	return nil
}
