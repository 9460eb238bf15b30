package kafka

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/testrig/standin"
	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

func (k *topic) source(host *sdktest.Host, more string) *standin.Broker {
	return standin.Start(k.t, New(), standin.Setup{Host: host, Publish: []string{"#"}, Config: fmt.Sprintf(
		`{'brokers': %q, 'in': {'topics': %[2]q, 'group': %[2]q, 'to': 'in/{key}/{header.kind|any}'%s}}`, k.Addr, k.name, more)})
}

func TestRecordsBecomeMessagesAndPoisonIsCounted(t *testing.T) {
	t.Parallel()
	k := newTopic(t, 1)
	k.write("a", "\x00\xff", "kind", "x/y", "mqtt_content_type", "c/t", "mqtt_client_id", "c", "blob", "\xff")
	for _, key := range []string{"", "+", "a/b", "\xff"} {
		k.write(key, "poison")
	}
	k.write("b", "last")
	b := k.source(nil, `, 'qos': 2, 'retain': true`)
	b.Run()
	b.Expect("in/a/x/y=\x00\xff", "in/b/any=last")
	want := &sdk.Message{
		Topic: "in/a/x/y", Payload: []byte{0, 0xff}, Qos: 2, Retain: true, ContentType: "c/t",
		UserProperties: []*sdk.Pair{{Name: "kind", Value: "x/y"}, {Name: "blob_base64", Value: "/w=="}},
	}
	if got := b.Published()[0]; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	b.Await("the offset is committed", func() bool { return k.committed() == 6 })
	equal(t, b.Value("skipped_total", nil), 4)
	standin.Contains(t, b.Log(), "offset 3 in partition 0 of "+k.name, "{key} holds a /")
}

func TestNothingIsCommittedBeforeItIsStored(t *testing.T) {
	t.Parallel()
	k := newTopic(t, 1)
	k.write("a", "1")
	failing := k.source(&sdktest.Host{OnPublish: func(_ context.Context, messages []*sdk.Message) error {
		if string(messages[0].Payload) != "1" {
			return errors.New("storage is down")
		}
		return nil
	}}, "")
	stop := failing.Run()
	failing.Expect("in/a/any=1")
	k.write("a", "2")
	k.write("a", "3")
	failing.Await("it tells of the failure", func() bool { return strings.Contains(failing.Problem(), "storage is down") })
	stop()
	equal(t, k.committed(), 1)

	k.SetDown(true)
	b := k.source(nil, "")
	b.Run()
	b.Await("it tells of the outage", func() bool { return strings.Contains(b.Problem(), k.Addr) })
	k.SetDown(false)
	b.Expect("in/a/any=2", "in/a/any=3")
	equal(t, b.Problem(), "")

	b.Await("the offset is committed", func() bool { return k.committed() == 3 })
	k.SetDown(true)
	b.Await("it tells of the next outage", func() bool { return b.Problem() != "" })
}

func TestStartAtLatestHoldsItsPlace(t *testing.T) {
	t.Parallel()
	k := newTopic(t, 1)
	k.write("a", "old")
	b := k.source(nil, `, 'start': 'latest'`)
	stop := b.Run()
	b.Await("the start is committed", func() bool { return k.committed() == 1 })
	stop()
	k.write("a", "new")
	stop = b.Run()
	b.Expect("in/a/any=new")
	b.Await("the offset is committed", func() bool { return k.committed() == 2 })
	stop()

	if err := k.admin.CreatePartitions(k.name, 2, nil, false); err != nil {
		t.Fatal(err)
	}
	k.end(1)
	k.writeTo(1, "b", "added")
	b = k.source(nil, `, 'start': 'latest'`)
	b.Run()
	b.Expect("in/b/any=added")
}
