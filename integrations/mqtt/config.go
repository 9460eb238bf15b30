package mqtt

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirmq/weir/integrations/internal/envelope"
	"github.com/weirmq/weir/integrations/internal/relay"
	"github.com/weirmq/weir/integrations/internal/secure"
	"github.com/weirmq/weir/integrations/internal/template"
	"github.com/weirmq/weir/sdk"
)

const (
	v5   = "5.0"
	v311 = "3.1.1"

	largestPacket = 256 << 20
	mostInFlight  = 10_000
)

type config struct {
	URL string `json:"url"`
	// Version is empty for 5.0, or else 3.1.1 if the broker says that it knows no other.
	Version  string `json:"version"`
	ClientID string `json:"client_id"`
	Username string `json:"username"`
	Password string `json:"password"`
	TLS      struct {
		secure.Config
		ALPN []string `json:"alpn"`
	} `json:"tls"`
	KeepAlive      time.Duration `json:"keep_alive"`
	SessionExpiry  time.Duration `json:"session_expiry"`
	BridgeProtocol bool          `json:"bridge_protocol"`
	LoopMarker     bool          `json:"loop_marker"`

	envelope.Config
	Out           []rule `json:"out"`
	In            []rule `json:"in"`
	EventTopic    string `json:"event_topic"`
	MaxQoS        uint8  `json:"max_qos"`
	MaxPacketSize size   `json:"max_packet_size"`
	Retain        bool   `json:"retain"`
	InFlight      int    `json:"in_flight"`
	// RetryForbidden takes a lack of permission for a mistake that will be mended.
	RetryForbidden bool `json:"retry_forbidden"`

	eventTopic *template.Item
	// marksEchoes says that in a cluster, messages may come back through another node.
	marksEchoes bool
}

func readConfig(init *sdk.InitRequest) (c config, err error) {
	c = config{
		KeepAlive: 30 * time.Second, SessionExpiry: 7 * 24 * time.Hour, Config: envelope.Config{Format: envelope.Raw},
		EventTopic: "weir/events/{event}", MaxQoS: 2, MaxPacketSize: largestPacket, Retain: true, InFlight: 256,
	}
	if err := sdk.DecodeConfig(init.Config, &c); err != nil {
		return c, err
	}
	if c.Version == "5" {
		c.Version = v5
	}
	if c.eventTopic, err = template.Items.Parse("config.event_topic", c.EventTopic); err != nil {
		return c, err
	}
	err = cmp.Or(c.Check(), c.checkValues(), c.checkRules(init), template.CheckEvents("config.event_topic", c.eventTopic, template.TopicLevel, init))
	if err != nil {
		return c, err
	}
	if c.marksEchoes = init.Node != "" && c.echoes(init); c.marksEchoes || c.LoopMarker {
		switch {
		case c.Version != v311:
			c.Version = v5
		case c.LoopMarker:
			return c, errors.New("config.loop_marker: MQTT 3.1.1 has no properties to carry it")
		default:
			return c, errors.New("config.in: takes back topics that the bridge sends, which a cluster can tell from others only in MQTT 5; use version 5, or map the two directions to different topics")
		}
	}
	return c, nil
}

func (c config) checkValues() error {
	switch {
	case !slices.Contains([]string{"", v5, v311}, c.Version):
		return errors.New("config.version: must be 5 or 3.1.1")
	case c.BridgeProtocol && c.Version != v311:
		return errors.New("config.bridge_protocol: goes with version: 3.1.1; MQTT 5 does the same by itself")
	case max(len(c.ClientID), len(c.Username), len(c.Password)) > 60_000:
		return errors.New("config: client_id, username and password may each have 60,000 bytes")
	case c.KeepAlive < time.Second || c.KeepAlive > math.MaxUint16*time.Second:
		return errors.New("config.keep_alive: must be from 1s to 18h")
	case c.SessionExpiry < time.Second:
		return errors.New("config.session_expiry: must be at least 1s")
	case c.MaxQoS > 2:
		return errors.New("config.max_qos: must be 0, 1 or 2")
	case c.InFlight < 1 || c.InFlight > mostInFlight:
		return fmt.Errorf("config.in_flight: must be from 1 to %d", mostInFlight)
	case c.EventTopic == "" || strings.ContainsAny(c.EventTopic, "+#"):
		return errors.New("config.event_topic: must be a topic, without + or #")
	}
	return nil
}

func (c config) checkRules(init *sdk.InitRequest) error {
	for i, r := range c.Out {
		switch err := r.check(); {
		case err != nil:
			return fmt.Errorf("config.out[%d]: %w", i, err)
		case r.QoS != nil:
			return fmt.Errorf("config.out[%d].qos: a message keeps its own; to lower it, set config.max_qos", i)
		case r.shared() || !relay.OverlapsAny(r.From, init.DeliverFilters):
			return fmt.Errorf("config.out[%d]: no topic that is sent matches %q; add it to topics beside config", i, r.From)
		}
	}
	for i, r := range c.In {
		switch err := r.check(); {
		case err != nil:
			return fmt.Errorf("config.in[%d]: %w", i, err)
		case len(init.PublishFilters) > 0 && !relay.OverlapsAny(r.target(), init.PublishFilters):
			return fmt.Errorf("config.in[%d]: %q lies outside publish; add it there", i, r.target())
		}
	}
	return nil
}

// echoes reports whether the bridge may subscribe to a topic that it sends to.
func (c config) echoes(init *sdk.InitRequest) bool {
	var sent []string
	for _, r := range c.Out {
		sent = append(sent, r.target())
	}
	for _, filter := range init.DeliverFilters {
		if _, mapped := remap(c.Out, filter); !mapped {
			sent = append(sent, filter)
		}
	}
	if prefix := c.eventTopic.Prefix(); len(init.DeliverEvents) > 0 {
		sent = append(sent, prefix[:strings.LastIndex(prefix, "/")+1]+"#")
	}
	return slices.ContainsFunc(c.In, func(r rule) bool { return relay.OverlapsAny(r.filter(), sent) })
}

// size is a number of bytes, written with or without a unit.
type size int

func (s *size) UnmarshalJSON(data []byte) error {
	text := strings.ToLower(strings.Trim(string(data), `" `))
	digits := strings.TrimRight(text, " bikm")
	unit := map[string]int{"": 1, "b": 1, "kb": 1e3, "kib": 1 << 10, "mb": 1e6, "mib": 1 << 20}[strings.TrimSpace(text[len(digits):])]
	count, err := strconv.Atoi(digits)
	if err != nil || unit == 0 || count < 1 || count > largestPacket/unit {
		return errors.New("must be a size up to 256MiB, like 128KiB")
	}
	*s = size(count * unit)
	return nil
}
