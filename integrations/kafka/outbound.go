package kafka

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/integrations/internal/envelope"
	"github.com/weirmq/weir/integrations/internal/relay"
	"github.com/weirmq/weir/integrations/internal/template"
	"github.com/weirmq/weir/sdk"
)

const (
	// ownHeaders begins the names of the headers that Weir vouches for.
	ownHeaders = "mqtt_"
	// largestRecord is below the size at which Kafka hangs up instead of refusing.
	largestRecord = 96 << 20
)

// outbound makes records of items.
type outbound struct {
	topic, key *template.Item
	body       envelope.Config
	codec      sarama.CompressionCodec
}

func newOutbound(c config, init *sdk.InitRequest) (_ *outbound, err error) {
	o := &outbound{body: c.Config}
	if o.codec.UnmarshalText([]byte(c.Compression)) != nil {
		return nil, errors.New("config.compression: must be none, gzip, snappy, lz4 or zstd")
	}
	if c.Key != nil {
		if o.key, err = template.Items.Parse("config.key", *c.Key); err != nil {
			return nil, err
		}
	}
	if o.topic, err = template.Items.Parse("config.topic", c.Topic); err != nil {
		return nil, err
	}
	sample, _ := o.topic.Render(&sdk.Delivery{}, func(string, bool) (string, error) { return "x", nil })
	if err := checkTopic(sample); err != nil {
		return nil, fmt.Errorf("config.topic: %w", err)
	}
	return o, template.CheckEvents("config.topic", o.topic, inTopicName, init)
}

func inTopicName(value string, _ bool) (string, error) {
	if value == "" {
		return "", template.ErrEmpty
	}
	return strings.ReplaceAll(value, "/", "."), nil
}

// entry is an item on its way to Kafka.
type entry struct {
	sarama.Record
	item  int
	topic string
	bytes int
}

// fill returns an error if the item can never be sent.
func (o *outbound) fill(e *entry, d *sdk.Delivery) (err error) {
	if e.topic, err = o.topic.Render(d, inTopicName); err == nil && !o.topic.Fixed() {
		err = checkTopic(e.topic)
	}
	if err != nil {
		return fmt.Errorf("in the Kafka topic, %w", err)
	}
	key := relay.Publisher(d)
	if o.key != nil {
		key, _ = o.key.Render(d, template.Verbatim)
	}
	if key != "" {
		e.Key = []byte(key)
	}
	if e.Value = o.body.Body(d); e.Value == nil {
		e.Value = []byte{} // null would delete the key from a compacted topic
	}
	var size int
	e.Headers, size = headersOf(d)
	if e.bytes = 32 + len(e.Key) + len(e.Value) + size; e.bytes > largestRecord {
		return fmt.Errorf("the record would be larger than %d bytes", largestRecord)
	}
	return nil
}

// headersOf cuts all of a record's headers from one buffer.
func headersOf(d *sdk.Delivery) (_ []*sarama.RecordHeader, size int) {
	m := d.Message
	headers := make([]sarama.RecordHeader, 0, 6+len(m.GetUserProperties()))
	buffer := make([]byte, 0, 160)
	add := func(prefix, name, value string) {
		start, middle := len(buffer), len(buffer)+len(prefix)+len(name)
		buffer = append(append(append(buffer, prefix...), name...), value...)
		headers = append(headers, sarama.RecordHeader{Key: buffer[start:middle], Value: buffer[middle:]})
	}
	own := func(name, value string) {
		if value != "" {
			add(ownHeaders, name, value)
		}
	}
	if m == nil {
		own("event", envelope.Kind(d))
		own("id", d.Event.GetId())
		own("client_id", d.Event.GetClient().GetId())
	} else {
		own("topic", m.Topic)
		own("id", m.Id)
		own("client_id", m.ClientId)
		own("username", m.Username)
		own("qos", strconv.Itoa(int(m.Qos)))
		own("content_type", m.ContentType)
		own("response_topic", m.ResponseTopic)
		own("correlation_data", string(m.CorrelationData))
		if m.Retain {
			own("retain", "true")
		}
		if m.PayloadIsUtf8 {
			own("payload_is_utf8", "true")
		}
		if m.ExpirySeconds != nil {
			own("expiry_seconds", strconv.FormatUint(uint64(*m.ExpirySeconds), 10))
		}
	}
	for _, pair := range m.GetUserProperties() {
		prefix := ""
		if strings.HasPrefix(strings.ToLower(pair.GetName()), ownHeaders) {
			prefix = "user_" // or a client could pass for another
		}
		add(prefix, pair.GetName(), pair.GetValue())
	}
	pointers := make([]*sarama.RecordHeader, len(headers))
	for i := range headers {
		pointers[i] = &headers[i]
	}
	return pointers, len(buffer) + 6*len(headers)
}
