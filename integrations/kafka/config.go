package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"

	"github.com/weirmq/weir/integrations/internal/envelope"
	"github.com/weirmq/weir/integrations/internal/relay"
	"github.com/weirmq/weir/integrations/internal/secure"
	"github.com/weirmq/weir/sdk"
)

type config struct {
	Brokers  []string `json:"brokers"`
	ClientID string   `json:"client_id"`
	TLS      struct {
		secure.Config
		Enabled *bool `json:"enabled"`
	} `json:"tls"`
	SASL login `json:"sasl"`

	envelope.Config
	Topic string `json:"topic"`
	// Key is nil for the publisher's name.
	Key         *string `json:"key"`
	Compression string  `json:"compression"`

	In *inConfig `json:"in"`
}

type login struct {
	Mechanism string `json:"mechanism"`
	Username  string `json:"username"`
	Password  string `json:"password"`
}

type inConfig struct {
	Topics []string `json:"topics"`
	Group  string   `json:"group"`
	Start  string   `json:"start"`
	To     string   `json:"to"`
	QoS    *uint32  `json:"qos"`
	Retain bool     `json:"retain"`
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// checkTopic also keeps Kafka's own topics, such as __consumer_offsets, out of reach.
func checkTopic(name string) error {
	if !topicName.MatchString(name) || name == "." || name == ".." || strings.HasPrefix(name, "__") {
		return fmt.Errorf("%.300q is not a Kafka topic, which has up to 249 letters, digits, '.', '_' and '-', and does not start with __", name)
	}
	return nil
}

func readConfig(init *sdk.InitRequest) (config, error) {
	c := config{ClientID: "weir", Config: envelope.Config{Format: envelope.Raw}, Compression: "none"}
	if err := sdk.DecodeConfig(init.Config, &c); err != nil {
		return c, err
	}
	var brokers []string
	for _, list := range c.Brokers {
		// One variable often holds them all.
		for address := range strings.SplitSeq(list, ",") {
			address = strings.TrimSpace(address)
			if _, port, err := net.SplitHostPort(address); err != nil || port == "" || strings.ContainsAny(address, "/@") {
				return c, fmt.Errorf("config.brokers: entry %d is not host:port, like kafka:9092", len(brokers)+1)
			}
			brokers = append(brokers, address)
		}
	}
	switch c.Brokers = brokers; {
	case len(c.Brokers) == 0:
		return c, errors.New(`config.brokers: is required, like ["kafka:9092"]`)
	case relay.IsSink(init) && c.Topic == "":
		return c, errors.New("config.topic: is required; it is the Kafka topic to write to")
	case !relay.IsSink(init) && c.Topic != "":
		return c, errors.New("config.topic: nothing is sent to it; set topics beside config, or to read from Kafka, config.in.topics")
	}
	return c, cmp.Or(c.Check(), c.SASL.check())
}
