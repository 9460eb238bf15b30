package kafka

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/IBM/sarama"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/sdk"
)

// A record becomes a message that MQTT can carry, whatever its key and headers.
func FuzzRecord(f *testing.F) {
	f.Add([]byte("pump"), []byte("mqtt_expiry_seconds"), []byte("5"))
	f.Add([]byte("a/b"), []byte("mqtt_content_type"), []byte{0xff})
	in, err := newInbound(inConfig{Topics: []string{"in"}, To: "commands/{key}/set"}, &sdk.InitRequest{PublishFilters: []string{"#"}})
	if err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, key, name, value []byte) {
		m := in.arrival(record{&sarama.ConsumerMessage{Key: key, Value: value, Headers: []*sarama.RecordHeader{{Key: name, Value: value}}}}).Message
		if m == nil || len(key) > 1000 {
			return
		}
		texts := []string{m.ContentType, m.ResponseTopic}
		for _, pair := range m.UserProperties {
			texts = append(texts, pair.Name, pair.Value)
		}
		if text := strings.Join(texts, " "); !utf8.ValidString(text) || strings.Contains(text, "\x00") || !codec.ValidTopic(m.Topic) || strings.Count(m.Topic, "/") != 2 {
			t.Errorf("it becomes %+v", m)
		}
	})
}
