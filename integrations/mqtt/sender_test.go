package mqtt

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/testrig/certs"
	"github.com/weirmq/weir/internal/testrig/mosquitto"
	"github.com/weirmq/weir/internal/testrig/proxy"
	"github.com/weirmq/weir/internal/testrig/standin"
	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

func TestMixedQoSArrivesRemappedAndInOrder(t *testing.T) {
	forVersions(t, func(t *testing.T, version string) {
		m := mosquitto.Start(t, "max_inflight_messages 20", "max_queued_messages 0")
		watcher := remote(t, m.Addr)
		watcher.Subscribe("#", 0)
		b := standin.Start(t, New(), standin.Sink(`{'url': 'mqtt://%s', %s, 'out': {'from': 'a/+/#', 'to': 'site/+/x/#'}}`, m.Addr, version))
		var items []*sdk.Delivery
		var want []string
		for i := range 912 {
			qos := i / 300
			if qos == 3 {
				qos = i % 3
			}
			items, want = append(items, at(uint32(qos), "a/b/c", strconv.Itoa(i))), append(want, "site/b/x/c="+strconv.Itoa(i))
		}
		b.Deliver("D", append(items, at(1, "other", "\x00\xff"), &sdk.Delivery{Event: &sdk.Event{Kind: sdk.EventKind_REFUSED}})...)
		expect(t, watcher, append(want, "other=\x00\xff")...)
		equal(t, string(watcher.Receive().Topic), "weir/events/refused")
	})
}

func TestPropertiesCrossBothWays(t *testing.T) {
	t.Parallel()
	m := mosquitto.Start(t)
	far := standin.Start(t, New(), twoWay(`{'url': 'mqtt://%s', 'in': '#'}`, m.Addr))
	runSubscribed(far)
	sent := &sdk.Message{
		Topic: "t", Payload: []byte("é"), Qos: 2, Retain: true, PayloadIsUtf8: true, ExpirySeconds: new(uint32(1000)), ContentType: "x/y",
		ResponseTopic: "r", CorrelationData: []byte{0}, UserProperties: []*sdk.Pair{{Name: "k", Value: "1"}, {Name: "k", Value: "2"}},
	}
	standin.Start(t, New(), standin.Sink(`{'url': 'mqtt://%s'}`, m.Addr)).Deliver("D", &sdk.Delivery{Message: sent})
	far.Expect("t=é")
	got := far.Published()[0]
	equal(t, got.GetExpirySeconds() > 900, true)
	got.ExpirySeconds = sent.ExpirySeconds
	if !reflect.DeepEqual(got, sent) {
		t.Errorf("got %+v", got)
	}
}

func TestBrokerThatTakesLess(t *testing.T) {
	t.Parallel()
	m := mosquitto.Start(t, "max_qos 1", "retain_available false", "max_packet_size 200")
	watcher := remote(t, m.Addr, "#")
	retained, large := at(2, "t", "small"), at(1, "t", strings.Repeat("x", 200))
	retained.Message.Retain = true
	for _, keys := range []string{`'version': 5`, `'version': '3.1.1', 'max_qos': 1, 'retain': false, 'max_packet_size': '200B'`} {
		b := standin.Start(t, New(), standin.Sink(`{'url': 'mqtt://%s', %s}`, m.Addr, keys))
		standin.Contains(t, b.Deliver("XD", large, retained)[0].Reason, "the broker takes 200")
		expect(t, watcher, "t=small")
	}

	// Unless it is told the limit, a 3.1.1 bridge learns it by being hung up on.
	b := standin.Start(t, New(), standin.Sink(`{'url': 'mqtt://%s', 'version': '3.1.1'}`, m.Addr))
	for range mostStrikes - 1 {
		b.Deliver("R", large, at(1, "t", "next"))
		b.Deliver("D", at(1, "t", "another's"))
		expect(t, watcher, "t=another's")
	}
	standin.Contains(t, b.Deliver("XR", large, at(1, "t", "next"))[0].Reason, "max_packet_size")
	b.Deliver("D", at(1, "t", "next"))
	expect(t, watcher, "t=next")
}

func TestForbiddenTopicIsRejectedAndWrongLoginRetried(t *testing.T) {
	t.Parallel()
	acl := filepath.Join(t.TempDir(), "acl")
	if err := os.WriteFile(acl, []byte("topic readwrite open/#\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	strict := mosquitto.Start(t, "acl_file "+acl, "max_packet_size 200")
	b := standin.Start(t, New(), standin.Sink(`{'url': 'mqtt://%s'}`, strict.Addr))
	standin.Contains(t, b.Deliver("DXDXD", at(1, "open", ""), at(1, "shut", ""), at(1, "open", ""), at(2, "shut", ""), at(2, "open", ""))[1].Reason, "0x87 not authorized")

	// In 3.1.1, being hung up on stands for a lack of permission too.
	for version, refused := range map[string]*sdk.Delivery{"5": at(1, "shut", ""), "3.1.1": at(1, "open", strings.Repeat("x", 200))} {
		b = standin.Start(t, New(), standin.Sink(`{'url': 'mqtt://%s', 'version': %q, 'retry_forbidden': true}`, strict.Addr, version))
		for range mostStrikes + 1 {
			b.Deliver("R", refused, at(1, "open", ""))
		}
	}

	b = standin.Start(t, New(), standin.Sink(`{'url': 'mqtt://%s', 'username': 'u', 'password': 'p'}`, mosquitto.Start(t, "allow_anonymous false").Addr))
	for range mostStrikes + 1 {
		standin.Contains(t, b.Deliver("R", at(1, "t", ""))[0].Reason, "refused the connection")
	}
	standin.Contains(t, b.Check(), "not authorized")
}

// The broker still holds packet ID 1 when the next process uses it for another message.
func TestUnfinishedQoS2SwallowsNothing(t *testing.T) {
	forVersions(t, func(t *testing.T, version string) {
		m := mosquitto.Start(t)
		network, watcher := proxy.Start(t, m.Addr), remote(t, m.Addr, "t")
		setup := twoWay(`{'url': 'mqtt://%s', %s, 'in': 'in/#'}`, network.Addr, version)
		setup.Host = &sdktest.Host{}
		network.LoseAnswerTo("first")
		standin.Start(t, New(), setup).Deliver("R", at(2, "t", "first"))
		standin.Start(t, New(), setup).Deliver("D", at(2, "t", "second"))
		expect(t, watcher, "t=first", "t=second")
	})
}

func TestSecureTransports(t *testing.T) {
	t.Parallel()
	ca := certs.NewCA(t, "ca")
	server, own := ca.Leaf("server"), ca.Leaf("edge")
	secure := fmt.Sprintf("cafile %s\ncertfile %s\nkeyfile %s\nrequire_certificate true", ca.CertFile, server.CertFile, server.KeyFile)
	web := mosquitto.FreePort(t)
	m := mosquitto.Start(t, secure, fmt.Sprintf("listener %d 127.0.0.1\nprotocol websockets\nsocket_domain ipv4", web), secure)
	for _, url := range []string{"mqtts://" + m.Addr, fmt.Sprintf("wss://127.0.0.1:%d/mqtt", web)} {
		setup := standin.Sink(`{'url': %q, 'tls': {'ca_file': %q, 'cert_file': %q, 'key_file': %q}}`, url, ca.CertFile, own.CertFile, own.KeyFile)
		setup.Files = []string{ca.CertFile, own.CertFile, own.KeyFile}
		b := standin.Start(t, New(), setup)
		equal(t, b.Check(), "")
		b.Deliver("D", at(1, "t", ""), at(2, "t", strings.Repeat("x", 100_000)))
	}
	standin.Contains(t, standin.Start(t, New(), standin.Sink(`{'url': 'mqtts://%s'}`, m.Addr)).Check(), "certificate")

	offered := make(chan []string, 1)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		offered <- hello.SupportedProtos
		return nil, os.ErrClosed
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_ = conn.(*tls.Conn).Handshake()
			_ = conn.Close()
		}
	}()
	standin.Start(t, New(), standin.Sink(`{'url': 'mqtts://%s', 'tls': {'alpn': 'x-mqtt'}}`, listener.Addr())).Check()
	equal(t, fmt.Sprint(<-offered), "[x-mqtt]")
}

func TestFallsBackOnlyWhenTold(t *testing.T) {
	address := scripted(t, func(frame []byte) []byte {
		switch {
		case frame[0] == 0x10 && frame[8] == 5:
			return []byte{0x20, 2, 0, 1}
		case frame[0] == 0x10:
			return []byte{0x20, 2, 0, 0}
		case frame[0] == 0x32:
			return []byte{0x40, 2, frame[5], frame[6]}
		}
		return nil
	})
	standin.Contains(t, standin.Start(t, New(), standin.Sink(`{'url': 'mqtt://%s', 'version': 5}`, address)).Check(), "unsupported protocol version")
	b := standin.Start(t, New(), standin.Sink(`{'url': 'mqtt://%s'}`, address))
	b.Deliver("D", at(1, "t", ""))
	standin.Contains(t, b.Log(), "version=3.1.1")

	web := scripted(t, func([]byte) []byte { return []byte("HTTP/1.1 400 Bad Request\r\n\r\n") })
	standin.Contains(t, standin.Start(t, New(), standin.Sink(`{'url': 'mqtt://%s'}`, web)).Check(), "not MQTT")
}

func TestQuotaAndSilenceAreRetried(t *testing.T) {
	var overtook atomic.Bool
	address := scripted(t, func(frame []byte) []byte {
		switch {
		case frame[0] == 0x10:
			return []byte{0x20, 3, 0, 0, 0}
		case frame[0] == 0x32 && frame[4] == 'o':
			overtook.Store(true)
			return []byte{0x40, 2, frame[5], frame[6]}
		case frame[0] == 0x32 && frame[4] == 'q':
			return []byte{0x40, 3, frame[5], frame[6], 0x97}
		case frame[0] == 0x32 && frame[4] == 't':
			return []byte{0x40, 2, frame[5], frame[6]}
		}
		return []byte{}
	})
	b := standin.Start(t, New(), standin.Sink(`{'url': 'mqtt://%s'}`, address))
	standin.Contains(t, b.Deliver("DRRR", at(1, "t", ""), at(1, "q", ""), at(1, "t", ""), at(1, "t", ""))[1].Reason, "quota exceeded")
	b.Deliver("DDDRR", at(1, "t", ""), at(1, "t", ""), at(1, "t", ""), at(1, "q", ""), at(1, "o", ""))
	equal(t, overtook.Load(), false)
	for range mostStrikes + 1 {
		got, _ := b.Try(20*time.Millisecond, at(0, "s", ""))
		equal(t, got, "R")
	}
	b.Deliver("D", at(1, "t", ""))
}
