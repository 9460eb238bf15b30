package bench

import (
	"crypto/x509"
	"errors"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/bench/selfsigned"
	"github.com/weirmq/weir/internal/testrig/mosquitto"
)

var unlimited = []string{"max_queued_messages 0", "max_inflight_messages 1000", "set_tcp_nodelay true", "connection_messages false"}

// brief is a workload with a tenth of the clients, and a few windows of messages.
func brief(t *testing.T, name, url string) Config {
	t.Helper()
	w, err := FindWorkload(name)
	if err != nil {
		t.Fatal(err)
	}
	w.Publishers, w.Subscribers = (w.Publishers+9)/10, min((w.Subscribers+9)/10, 200)
	c := NewConfig(w)
	c.URL, c.Messages, c.Duration, c.Timeout, c.Drain = url, 3*w.Window, time.Millisecond, patience, patience
	return c
}

func wantComplete(t *testing.T, c Config) *Result {
	t.Helper()
	result := mustRun(t, c)
	published := uint64(c.Publishers * c.Messages)
	want := Counts{Published: published, Delivered: published * uint64(c.receivers())}
	if result.Counts != want || len(result.Void)+len(result.Warnings) > 0 || (result.Latency == nil) != (published == 0) {
		t.Errorf("want %+v, got\n%v", want, result)
	}
	return result
}

func TestWorkloadsOnMosquitto(t *testing.T) {
	broker := mosquitto.Start(t, unlimited...)
	bothDrivers(t, func(t *testing.T, portable bool) {
		for _, name := range WorkloadNames() {
			t.Run(name, func(t *testing.T) {
				c := brief(t, name, broker.Addr)
				c.portable = portable
				if runtime.GOOS == "linux" {
					c.BrokerPIDs = []int{broker.PID()}
				}
				if result := wantComplete(t, c); (result.Broker != nil) != (c.BrokerPIDs != nil) {
					t.Errorf("got broker usage %+v", result.Broker)
				}
			})
		}
	})
}

func TestVersionsAndQoSOnMosquitto(t *testing.T) {
	broker := mosquitto.Start(t, unlimited...)
	for _, version := range []string{"3.1", "3.1.1", "5"} {
		for qos, name := range []string{"fanout-q1", "p2p-q1", "fanin-q1"} {
			t.Run(fmt.Sprintf("%s/%s at QoS %d", version, name, qos), func(t *testing.T) {
				c := brief(t, name, broker.Addr)
				c.Version, c.Properties, c.QoS, c.Topics = version, version == "5", qos, 25
				wantComplete(t, c)
			})
		}
	}
}

func TestTransportsOnMosquitto(t *testing.T) {
	certFile, keyFile, err := selfsigned.Write(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	secure := fmt.Sprintf("certfile %s\nkeyfile %s", certFile, keyFile)
	const webSocket = "protocol websockets\nsocket_domain ipv4"
	start := func(t *testing.T, scheme string, lines ...string) Config {
		port := mosquitto.FreePort(t)
		mosquitto.Start(t, append([]string{unlimited[0], unlimited[2], fmt.Sprintf("listener %d 127.0.0.1", port)}, lines...)...)
		return brief(t, "fanin-q1", fmt.Sprintf("%s://127.0.0.1:%d", scheme, port))
	}

	t.Run("ws", func(t *testing.T) { wantComplete(t, start(t, "ws", webSocket)) })
	t.Run("wss", func(t *testing.T) {
		c := start(t, "wss", webSocket, secure)
		c.TLS.Insecure = true
		wantComplete(t, c)
	})
	t.Run("tls with a client certificate", func(t *testing.T) {
		c := start(t, "tls", secure, "cafile "+certFile, "require_certificate true")
		c.TLS = TLSOptions{CAFile: certFile, CertFile: certFile, KeyFile: keyFile}
		wantComplete(t, c)

		c.TLS.ServerName = "another.test"
		if _, err := Run(t.Context(), c); !errors.As(err, &x509.HostnameError{}) {
			t.Errorf("got %v, want the certificate to be refused", err)
		}
	})
}
