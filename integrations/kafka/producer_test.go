package kafka

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/IBM/sarama"

	rig "github.com/weirmq/weir/internal/testrig/kafka"
	"github.com/weirmq/weir/internal/testrig/standin"
	"github.com/weirmq/weir/sdk"
)

func (k *topic) sink(more string) *standin.Broker {
	return standin.Start(k.t, New(), standin.Sink(`{'brokers': %q, 'topic': %q%s}`, k.Addr, k.name, more))
}

func messages(payloads ...string) (items []*sdk.Delivery) {
	for _, payload := range payloads {
		items = append(items, standin.Message("c", "t", payload))
	}
	return items
}

func TestRecord(t *testing.T) {
	t.Parallel()
	k := newTopic(t, 1)
	item := standin.Message("c", "a/b", "\x00\xff")
	m := item.Message
	m.Id, m.Retain, m.ContentType, m.CorrelationData = "7", true, "x/y", []byte{1}
	m.UserProperties = []*sdk.Pair{{Name: "k", Value: "v"}, {Name: "mqtt_username", Value: "root"}}
	codecs := []string{"none", "gzip", "snappy", "lz4", "zstd"}
	for _, codec := range codecs {
		k.sink(`, 'compression': '`+codec+`'`).Deliver("D", item)
	}
	k.sink("").Deliver("D", &sdk.Delivery{Message: &sdk.Message{Topic: "t", TimeUnixMs: m.TimeUnixMs}},
		&sdk.Delivery{Event: &sdk.Event{Kind: sdk.EventKind_CONNECTED, Client: &sdk.Client{Id: "c"}, TimeUnixMs: m.TimeUnixMs}})
	all := k.read(0)
	for _, r := range all[:len(codecs)] {
		got := fmt.Sprintf("%s %q", r.Key, r.Value)
		for _, h := range r.Headers {
			got += fmt.Sprintf(" %s=%s", h.Key, h.Value)
		}
		equal(t, got, `c "\x00\xff" mqtt_topic=a/b mqtt_id=7 mqtt_client_id=c mqtt_qos=1 mqtt_content_type=x/y mqtt_correlation_data=`+"\x01"+
			` mqtt_retain=true k=v user_mqtt_username=root`)
		equal(t, r.Timestamp.UnixMilli(), m.TimeUnixMs)
	}
	equal(t, all[5].Value != nil, true)
	standin.Contains(t, string(all[6].Value), `"event":"connected"`)
}

// Java's murmur2 gives these keys -973932308, -790332482 and 479470107.
func TestPartitionsAsJavaDoes(t *testing.T) {
	t.Parallel()
	k := newTopic(t, 5)
	k.sink(`, 'key': '{topic[1]}'`).Deliver("D", standin.Message("c", "t/21", "21"), standin.Message("c", "t/foobar", "foobar"), standin.Message("c", "t/abc", "abc"))
	for key, hash := range map[string]int32{"21": -973932308, "foobar": -790332482, "abc": 479470107} {
		equal(t, k.values(hash&0x7fffffff%5), "["+key+"]")
	}
}

func TestLostAnswerAndOutageLeaveNoGapOrRepeat(t *testing.T) {
	t.Parallel()
	k := newTopic(t, 1)
	k.SetDown(true)
	b := k.sink("")
	standin.Contains(t, b.Deliver("R", messages("1", "2")...)[0].Reason, k.Addr)
	standin.Contains(t, b.Check(), k.Addr)
	k.SetDown(false)
	equal(t, b.Check(), "")
	b.Deliver("D", messages("1", "2")...)

	sprung := k.LoseAnswerTo("unanswered")
	b.Deliver("D", messages("unanswered", "4")...)
	equal(t, sprung(), true)

	k.SetDown(true)
	b.Deliver("R", messages("5", "6")...)
	k.SetDown(false)
	b.Deliver("D", messages("5", "6", "7")...)
	equal(t, k.values(0), "[1 2 unanswered 4 5 6 7]")
}

func TestOnlyTheRecordThatIsTooLargeIsRejected(t *testing.T) {
	t.Parallel()
	k := newTopic(t, 1, "max.message.bytes", "1000")
	receipts := k.sink("").Deliver("DDXDDDDDDDDDD", messages(append([]string{"1", "2", strings.Repeat("x", 1000)}, strings.Fields("a b c d e f g h i j")...)...)...)
	standin.Contains(t, receipts[2].Reason, k.name, "large")
	equal(t, k.values(0), "[1 2 a b c d e f g h i j]")
}

func TestMissingTopicIsRetriedUnlessAClientNamedIt(t *testing.T) {
	t.Parallel()
	k := newTopic(t, 1)
	fixed := standin.Start(t, New(), standin.Sink(`{'brokers': %q, 'topic': '%s-not'}`, k.Addr, k.name))
	standin.Contains(t, fixed.Deliver("R", messages("1")...)[0].Reason, k.name+"-not: it does not exist")
	standin.Contains(t, fixed.Check(), "does not exist")

	named := standin.Start(t, New(), standin.Sink(`{'brokers': %q, 'topic': '{topic}'}`, k.Addr))
	named.Deliver("XXXD", standin.Message("c", k.name+"/not", "1"), standin.Message("c", "a b", "2"), standin.Message("c", "__own", "3"), standin.Message("c", k.name, "4"))
	equal(t, k.values(0), "[4]")
}

func TestLargeBatchKeepsEachPublishersOrder(t *testing.T) {
	t.Parallel()
	k := newTopic(t, 2)
	var items []*sdk.Delivery
	for i := range 3000 {
		items = append(items, standin.Message(strconv.Itoa(i%10), "t", fmt.Sprintf("%1000d", i/10)))
	}
	k.sink(`, 'key': ''`).Deliver("D", items...)
	next := map[string]int{}
	for _, r := range append(k.read(0), k.read(1)...) {
		publisher := r.header("mqtt_client_id")
		if got := strings.TrimSpace(string(r.Value)); got != strconv.Itoa(next[publisher]) || r.Key != nil {
			t.Fatalf("publisher %s: got %s with the key %q, want %d", publisher, got, r.Key, next[publisher])
		}
		next[publisher]++
	}
	equal(t, fmt.Sprint(next), "map[0:300 1:300 2:300 3:300 4:300 5:300 6:300 7:300 8:300 9:300]")
}

func TestSequenceOfABatchThatMayHaveLandedIsNotUsedAgain(t *testing.T) {
	for failures, kept := range []bool{true, false} {
		p := &producer{sequences: map[place]int32{}}
		p.settle(nil, &lane{
			batch: &sarama.RecordBatch{Records: make([]*sarama.Record, 2)}, sent: true, failures: failures, err: sarama.ErrMessageSizeTooLarge,
		})
		equal(t, p.sequences != nil, kept)
	}
}

func TestMistakesFailAtLoad(t *testing.T) {
	for config, want := range map[string]string{
		`'brokers': []`:                 "config.brokers: is required",
		`'brokers': 'a:1,u:s3cret@b:2'`: "config.brokers: entry 2",
		`'topic': ''`:                   "config.topic: is required",
		`'topic': 'a/{topic}'`:          "config.topic:",
		`'key': '{key}'`:                "config.key: unknown placeholder {key}",
		`'compression': 'zip'`:          "config.compression",
		`'sasl': {'username': 'u', 'password': 's3cret'}`:   "config.sasl.mechanism",
		`'in': {'topics': 'a'}`:                             "config.in.to: is required",
		`'in': {'topics': 'a', 'to': 'in/{client_id}'}`:     "config.in.to: unknown placeholder",
		`'in': {'topics': 'a', 'to': 'in/#'}`:               "cannot hold + or #",
		`'in': {'topics': 'a', 'to': 'other/{key}'}`:        "within publish",
		`'in': {'topics': 'a', 'to': 'in', 'start': 'now'}`: "config.in.start",
	} {
		setup := standin.Sink(`{'brokers': 'kafka.test:9092', 'topic': 't', %s}`, config)
		setup.Publish = []string{"in/#"}
		standin.Refused(t, New(), setup, want)
	}
	standin.Refused(t, New(), standin.Setup{Config: `{'brokers': 'kafka.test:9092', 'in': {'topics': 'a', 'to': 'b'}}`}, "needs publish")
}

func BenchmarkDeliver(b *testing.B) {
	k := newTopic(b, 6)
	sink := standin.Start(b, New(), standin.Sink(`{'brokers': %q, 'topic': %q}`, rig.Shared(b)[0], k.name))
	var items []*sdk.Delivery
	for i := range 2000 {
		items = append(items, standin.Message(strconv.Itoa(i%100), "sensors/1/temperature", strings.Repeat("x", 100)))
	}
	b.ReportAllocs()
	for b.Loop() {
		sink.Deliver("D", items...)
	}
	b.ReportMetric(float64(b.N*len(items))/b.Elapsed().Seconds(), "messages/s")
}
