package kafka

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/integrations/internal/relay"
	"github.com/weirmq/weir/integrations/internal/template"
	"github.com/weirmq/weir/sdk"
)

// inbound makes messages of records.
type inbound struct {
	inConfig
	to *template.Template[record]
}

type record struct{ *sarama.ConsumerMessage }

func (r record) String() string {
	return fmt.Sprintf("offset %d in partition %d of %s", r.Offset, r.Partition, r.Topic)
}

// header returns the last value of that name, as Kafka's own clients do.
func (r record) header(name string) string {
	for _, h := range slices.Backward(r.Headers) {
		if string(h.Key) == name {
			return string(h.Value)
		}
	}
	return ""
}

var records = template.Fields[record]{
	Plain: map[string]func(record) string{
		"key":       func(r record) string { return string(r.Key) },
		"topic":     func(r record) string { return r.Topic },
		"partition": func(r record) string { return strconv.Itoa(int(r.Partition)) },
	},
	Keyed: map[string]func(record, string) string{"header": record.header},
}

func newInbound(c inConfig, init *sdk.InitRequest) (*inbound, error) {
	c.Group, c.Start, c.QoS = cmp.Or(c.Group, "weir-"+init.Name), cmp.Or(c.Start, "earliest"), cmp.Or(c.QoS, new(uint32(1)))
	switch {
	case len(c.Topics) == 0:
		return nil, errors.New("config.in.topics: is required; it lists the Kafka topics to read")
	case c.To == "":
		return nil, errors.New(`config.in.to: is required; it is the MQTT topic of a record, like "commands/{key}"`)
	case c.Start != "earliest" && c.Start != "latest":
		return nil, errors.New("config.in.start: must be earliest or latest")
	case *c.QoS > 2:
		return nil, errors.New("config.in.qos: must be 0, 1 or 2")
	}
	for _, topic := range c.Topics {
		if err := checkTopic(topic); err != nil {
			return nil, fmt.Errorf("config.in.topics: %w", err)
		}
	}
	c.Topics = slices.Compact(slices.Sorted(slices.Values(c.Topics)))
	to, err := records.Parse("config.in.to", c.To)
	if err != nil {
		return nil, err
	}
	return &inbound{c, to}, checkReach(to, init.PublishFilters)
}

// checkReach refuses a template by which every record would be skipped.
func checkReach(to *template.Template[record], publish []string) error {
	const hole, rest = "\x00", "\x01"
	pattern, _ := to.Render(record{&sarama.ConsumerMessage{}}, func(_ string, last bool) (string, error) {
		if last {
			return rest, nil
		}
		return hole, nil
	})
	if strings.ContainsAny(pattern, "+#") {
		return errors.New("config.in.to: is a topic, which cannot hold + or #")
	}
	levels := strings.Split(pattern, "/")
	for i, level := range levels {
		if strings.Contains(level, rest) {
			levels[i] = "+/#"
		} else if strings.Contains(level, hole) {
			levels[i] = "+"
		}
	}
	if !relay.OverlapsAny(strings.Join(levels, "/"), publish) {
		return errors.New("config.in.to: none of its topics lies within publish; widen that, or change this")
	}
	return nil
}

func (in *inbound) arrival(r record) relay.Arrival {
	topic, err := in.to.Render(r, template.TopicLevel)
	if err != nil {
		return relay.Arrival{From: r, Err: fmt.Errorf("in the topic, %w", err)}
	}
	m := &sdk.Message{Topic: topic, Payload: r.Value, Qos: *in.QoS, Retain: in.Retain}
	for _, h := range r.Headers {
		switch name, value := strings.ToValidUTF8(strings.ReplaceAll(string(h.Key), "\x00", "?"), "?"), string(h.Value); {
		case name == ownHeaders+"correlation_data":
			m.CorrelationData = h.Value
		case !utf8.ValidString(value) || strings.Contains(value, "\x00"):
			m.UserProperties = append(m.UserProperties, &sdk.Pair{Name: name + "_base64", Value: base64.StdEncoding.EncodeToString(h.Value)})
		case name == ownHeaders+"content_type":
			m.ContentType = value
		case name == ownHeaders+"response_topic":
			m.ResponseTopic = value
		case name == ownHeaders+"payload_is_utf8":
			m.PayloadIsUtf8 = value == "true" && utf8.Valid(r.Value)
		case name == ownHeaders+"expiry_seconds":
			if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
				m.ExpirySeconds = new(uint32(seconds))
			}
		case !strings.HasPrefix(name, ownHeaders):
			m.UserProperties = append(m.UserProperties, &sdk.Pair{Name: name, Value: value})
		}
	}
	return relay.Arrival{Message: m, From: r}
}
