package mqtt

import (
	"bufio"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/standin"
	"github.com/weirmq/weir/internal/testrig/wire"
	"github.com/weirmq/weir/sdk"
)

// forVersions runs a test for each version of MQTT, which it gets as a key.
func forVersions(t *testing.T, test func(t *testing.T, version string)) {
	t.Parallel()
	for _, version := range []string{"5", "3.1.1"} {
		t.Run(version, func(t *testing.T) { test(t, fmt.Sprintf("'version': %q", version)) })
	}
}

func twoWay(config string, args ...any) standin.Setup {
	setup := standin.Sink(config, args...)
	setup.Publish = []string{"#"}
	return setup
}

// runSubscribed returns once the source's new subscriptions are made.
func runSubscribed(b *standin.Broker) (stop func()) {
	before := strings.Count(b.Log(), "msg=subscribed")
	stop = b.Run()
	b.Await("it has subscribed", func() bool { return strings.Count(b.Log(), "msg=subscribed") > before })
	return stop
}

// remote is a client of the other broker.
func remote(t *testing.T, address string, filters ...string) *wire.Client {
	client := wire.Dial(t, address, codec.V5)
	client.Connect(codec.Connect{CleanStart: true})
	for _, filter := range filters {
		client.Subscribe(filter, 1)
	}
	return client
}

func publish(topic, payload string, qos byte) *codec.Publish {
	return &codec.Publish{Topic: []byte(topic), Payload: []byte(payload), QoS: qos}
}

func expect(t *testing.T, client *wire.Client, want ...string) {
	t.Helper()
	for _, want := range want {
		if got := client.Receive(); string(got.Topic)+"="+string(got.Payload) != want {
			t.Fatalf("got %s, want %q", wire.Describe(got), want)
		}
	}
}

func at(qos uint32, topic, payload string) *sdk.Delivery {
	item := standin.Message("c", topic, payload)
	item.Message.Qos = qos
	return item
}

// scripted is a broker that does what Mosquitto cannot be made to. It answers each
// packet with the bytes that answer returns, and hangs up for nil.
func scripted(t *testing.T, answer func(frame []byte) []byte) (address string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			for reader := bufio.NewReader(conn); ; {
				frame, err := readFrame(reader)
				if err != nil {
					break
				}
				if frame = answer(frame); frame == nil {
					break
				}
				_, _ = conn.Write(frame)
			}
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}
