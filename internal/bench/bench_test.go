package bench

import (
	"context"
	"errors"
	"math"
	"net"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/bench/proc"
)

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one that says %q", err, text)
	}
}

func TestRefusals(t *testing.T) {
	limited := func(id codec.PropertyID, n uint32) *fakeBroker {
		return &fakeBroker{connack: codec.Connack{Properties: codec.Properties(nil).AddNumber(id, n)}}
	}
	for want, broker := range map[string]*fakeBroker{
		"refused to connect: " + codec.Banned.String() + `: "go\naway"`: {
			connack: codec.Connack{Reason: codec.Banned, Properties: codec.Properties(nil).AddText(codec.PropReasonString, "go\naway")},
		},
		"refused the subscription":    {suback: codec.NotAuthorized},
		"granted QoS 2 instead of 1":  {suback: codec.GrantedQoS2},
		"supports QoS 0 at most":      limited(codec.PropMaximumQoS, 0),
		"packets of 80 bytes at most": limited(codec.PropMaximumPacketSize, 80),
	} {
		c := onePair(broker.start(t))
		c.Version, c.QoS = "5", 1
		_, err := Run(t.Context(), c)
		wantError(t, err, want)
	}
}

func TestFailuresUnderLoadAreVoid(t *testing.T) {
	bothDrivers(t, func(t *testing.T, portable bool) {
		for want, broker := range map[string]*fakeBroker{
			`p0": `: {hangUpAt: 5}, // names the client, whether it saw a reset or an end
			"refused a message: " + codec.QuotaExceeded.String(): {ack: func(a *codec.Ack) bool {
				a.Reason = codec.QuotaExceeded
				return true
			}},
		} {
			c := onePair(broker.start(t))
			c.Version, c.QoS, c.portable = "5", 1, portable
			if void := mustRun(t, c).Void; len(void) == 0 || !strings.Contains(void[0], want) {
				t.Errorf("got void %q, want %q", void, want)
			}
		}
	})
}

func TestSubscribersMayHaveTheirOwnBroker(t *testing.T) {
	bothDrivers(t, func(t *testing.T, portable bool) {
		first, second := &fakeBroker{}, &fakeBroker{}
		c := onePair(first.start(t))
		c.SubscriberURL, c.portable, c.Drain = second.start(t), portable, time.Millisecond
		result := mustRun(t, c) // the two are no cluster, so nothing arrives
		first.mutex.Lock()
		defer first.mutex.Unlock()
		second.mutex.Lock()
		defer second.mutex.Unlock()
		if len(first.subscribers) != 0 || len(second.subscribers) != 1 || len(second.received) != 0 || result.Delivered != 0 {
			t.Errorf("%d and %d subscribers; result:\n%v", len(first.subscribers), len(second.subscribers), result)
		}
	})
}

// silentListener completes TCP handshakes and never answers.
func silentListener(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String()
}

func TestConnectionRefused(t *testing.T) {
	// The near end of a connection is a port that is ours, and does not listen.
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	holder, err := dialer.Dial("tcp", silentListener(t))
	if err != nil {
		t.Fatal(err)
	}
	defer holder.Close()
	bothDrivers(t, func(t *testing.T, portable bool) {
		c := onePair(holder.LocalAddr().String())
		c.Persistent, c.portable = true, portable
		_, err := Run(t.Context(), c)
		wantError(t, err, "connect to tcp://"+c.URL)
		if runtime.GOOS != "windows" && !errors.Is(err, syscall.ECONNREFUSED) || strings.Contains(err.Error(), "sessions") {
			t.Errorf("got %v, want only a refused connection", err)
		}
	})
}

func TestSilentBroker(t *testing.T) {
	for _, scheme := range []string{"tcp", "tls", "ws"} {
		c := onePair(scheme + "://" + silentListener(t))
		c.Timeout = time.Millisecond
		_, err := Run(t.Context(), c)
		wantError(t, err, "no answer for 1ms with 0 of 2 clients ready")
	}
}

func TestSessionsAreRemoved(t *testing.T) {
	bothDrivers(t, func(t *testing.T, portable bool) {
		for _, interrupt := range []bool{false, true} {
			ctx, cancel := context.WithCancel(t.Context())
			broker := &fakeBroker{}
			if interrupt {
				broker.route = func([]codec.Publish) []codec.Publish { cancel(); return nil }
			}
			c := onePair(broker.start(t))
			c.Persistent, c.portable = true, portable
			_, err := Run(ctx, c)
			if !errors.Is(err, ctx.Err()) {
				t.Fatalf("got error %v, want %v", err, ctx.Err())
			}
			cancel()
			broker.mutex.Lock()
			for id, exists := range broker.sessions {
				if exists || len(id) > 23 {
					t.Errorf("session %q is left, or its ID too long for MQTT 3.1", id)
				}
			}
			if len(broker.sessions) != 2 {
				t.Errorf("got sessions %v, want two", broker.sessions)
			}
			broker.mutex.Unlock()
		}
	})
}

func TestDistinctTopicsAreUniqueToARun(t *testing.T) {
	broker := &fakeBroker{}
	c := onePair(broker.start(t))
	c.Shape, c.Publishers, c.Topics = FanIn, 4, 30
	mustRun(t, c)
	mustRun(t, c)
	topics := map[string]bool{}
	for _, message := range broker.messages() {
		topics[string(message.Topic)] = true
	}
	if len(topics) != 60 {
		t.Errorf("two runs used %d topics, want 60", len(topics))
	}
}

// The messages fill the socket's buffers, and each spans many reads.
func TestLargeMessages(t *testing.T) {
	bothDrivers(t, func(t *testing.T, portable bool) {
		c := onePair((&fakeBroker{}).start(t))
		c.Size, c.Messages, c.QoS, c.portable = 6<<20, 3, 1, portable
		if got, want := mustRun(t, c).Counts, (Counts{Published: 3, Delivered: 3}); got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

func TestTimedRunReportsProgressAndDrains(t *testing.T) {
	c := onePair((&fakeBroker{}).start(t))
	c.Messages, c.Duration, c.Rate, c.QoS = 0, 1100*time.Millisecond, 1000, 1
	var reports []string
	c.Progress = func(p Progress) { reports = append(reports, p.String()) }
	result := mustRun(t, c)
	if result.Delivered != result.Published || result.Published > 1100 || len(result.Void) > 0 {
		t.Errorf("got %+v, void %q", result.Counts, result.Void)
	}
	if !strings.Contains(strings.Join(reports, "\n"), "deliveries/s") {
		t.Errorf("got progress %q", reports)
	}
}

func TestBadSettings(t *testing.T) {
	address := silentListener(t)
	for want, change := range map[string]func(*Config){
		"--qos":                     func(c *Config) { c.QoS = 3 },
		"--size":                    func(c *Config) { c.Size = 15 },
		"--window":                  func(c *Config) { c.Window = 65_536 },
		"--rate":                    func(c *Config) { c.Rate = math.NaN() },
		"--protocol must":           func(c *Config) { c.Version = "4" },
		"--properties needs":        func(c *Config) { c.Properties = true },
		"needs --username":          func(c *Config) { c.Password = "secret" },
		"must be equal":             func(c *Config) { c.Publishers = 2 },
		"publishes nothing":         func(c *Config) { c.Shape = Idle },
		"--duration":                func(c *Config) { c.Messages, c.Duration = 0, 0 },
		"--topic-prefix":            func(c *Config) { c.TopicPrefix = "a/#" },
		"--pid":                     func(c *Config) { c.BrokerPIDs = []int{math.MaxInt32} },
		`not "http"`:                func(c *Config) { c.URL = "http://" + address },
		"--username and --password": func(c *Config) { c.URL = "tcp://me:secret@" + address },
		"in brackets":               func(c *Config) { c.URL = "::1" },
		"take a path":               func(c *Config) { c.URL += "/mqtt" },
		"need a tls://":             func(c *Config) { c.TLS.Insecure = true },
		"no PEM block":              func(c *Config) { c.URL, c.TLS.CAFile = "tls://"+address, "bench.go" },
		"go together":               func(c *Config) { c.URL, c.TLS.KeyFile = "wss://"+address, "key.pem" },
	} {
		c := onePair(address)
		change(&c)
		_, err := Run(t.Context(), c)
		wantError(t, err, want)
	}
}

func TestTooFewDescriptors(t *testing.T) {
	c := NewConfig(Workload{Name: "idle", Shape: Idle, Subscribers: proc.DescriptorLimit()})
	wantError(t, c.checkDescriptors(), "ulimit -n")
}

func TestParseURL(t *testing.T) {
	for text, want := range map[string]string{
		"broker": "tcp://broker:1883", "[::1]:7": "tcp://[::1]:7", "mqtts://broker": "tls://broker:8883",
		"ws://broker": "ws://broker:80/mqtt", "WSS://broker:7/": "wss://broker:7/",
		"": "", ":7": "", "broker:0": "", "broker:65536": "", "broker:x": "", "broker]": "",
	} {
		got, err := parseURL(text)
		if (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("%q: got %v, %v; want %q", text, got, err, want)
		}
	}
}

func TestFormats(t *testing.T) {
	for _, pair := range [][2]string{
		{Grouped(999), "999"},
		{Grouped(1234567.5), "1,234,568"},
		{Grouped(-123456), "-123,456"},
		{Micros(0.25), "250 ns"},
		{Micros(29.44), "29.4 µs"},
		{Micros(999.7), "1 ms"},
		{Micros(12e6), "12.00 s"},
	} {
		if pair[0] != pair[1] {
			t.Errorf("got %q, want %q", pair[0], pair[1])
		}
	}
}
