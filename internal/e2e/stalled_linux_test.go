package e2e

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/certs"
	"github.com/weirmq/weir/internal/testrig/weir"
)

var stalledListeners = []string{"tcp", "tls", "ws", "wss"}

// stalledSocket writes a byte at a time once it has a pause. It never closes by itself.
type stalledSocket struct {
	net.Conn
	ctx   context.Context
	pause time.Duration
}

func (s *stalledSocket) Write(data []byte) (n int, err error) {
	if s.pause == 0 {
		return s.Conn.Write(data)
	}
	for ; n < len(data) && err == nil; n++ {
		_, err = s.Conn.Write(data[n : n+1])
		select {
		case <-time.After(s.pause):
		case <-s.ctx.Done():
			err = s.ctx.Err()
		}
	}
	return n, err
}

func (*stalledSocket) Close() error { return nil }

// stalledSite is a broker with a listener of each type, and clients that misbehave.
type stalledSite struct {
	*weir.Broker
	t       *testing.T
	tls     *tls.Config
	clients sync.WaitGroup
	count   int
}

func newStalledSite(t *testing.T, limits string) *stalledSite {
	t.Helper()
	weir.Binary(t)
	ca := certs.NewCA(t, "root")
	server := ca.Leaf("server")
	s := &stalledSite{t: t, tls: ca.ClientConfig(nil), Broker: weir.Start(t, weir.Options{Config: fmt.Sprintf(`
listeners:
  tcp: {type: tcp, address: "127.0.0.1:0"}
  ws: {type: ws, address: "127.0.0.1:0"}
  tls: &tls {type: tls, address: "127.0.0.1:0", cert_file: %q, key_file: %q}
  wss: {<<: *tls, type: wss}
limits: {%s}
`, server.CertFile, server.KeyFile, limits)})}
	s.tls.ServerName = "127.0.0.1"
	t.Cleanup(s.clients.Wait)
	return s
}

// stall opens a connection, whose handshakes have a pause, and leaves the rest to act.
func (s *stalledSite) stall(listener string, pause time.Duration, act func(stream net.Conn, socket *stalledSocket)) {
	s.t.Helper()
	ctx := s.t.Context()
	conn, err := net.Dial("tcp", s.Addr(listener))
	check(s.t, err)
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	check(s.t, conn.(*net.TCPConn).SetReadBuffer(4<<10))
	s.count++
	s.clients.Go(func() {
		socket := &stalledSocket{conn, ctx, pause}
		var stream net.Conn = socket
		if listener == "tls" || listener == "wss" {
			stream = tls.Client(stream, s.tls)
		}
		if beneath := stream; strings.HasPrefix(listener, "ws") {
			dial := func(context.Context, string, string) (net.Conn, error) { return beneath, nil }
			options := &websocket.DialOptions{HTTPClient: &http.Client{Transport: &http.Transport{DialContext: dial}}}
			frames, _, err := websocket.Dial(ctx, "ws://"+s.Addr(listener)+"/mqtt", options) //nolint:bodyclose // the library does
			if err != nil {
				return // the broker has closed it, and the test counts why
			}
			stream = websocket.NetConn(ctx, frames, websocket.MessageBinary)
		} else if secure, ok := stream.(*tls.Conn); ok && secure.HandshakeContext(ctx) != nil {
			return
		}
		act(stream, socket)
	})
}

// expectAllClosed requires the broker to have ended every one for a cause, and to have
// let go of their sockets, which are still open at this end.
func (s *stalledSite) expectAllClosed(cause string, socketsBefore int) {
	s.t.Helper()
	awaitMetric(s.t, s.Broker, fmt.Sprintf("weir_connections_closed_total{cause=%q} %d", cause, s.count))
	eventually(s.t, "their descriptors are free", func() bool { return s.sockets() <= socketsBefore })
}

func (s *stalledSite) sockets() (count int) {
	s.t.Helper()
	s.Get("/healthz") // so that the connection for the metrics is always counted
	dir := fmt.Sprintf("/proc/%d/fd/", s.Process.PID())
	entries, err := os.ReadDir(dir)
	check(s.t, err)
	for _, entry := range entries {
		if target, _ := os.Readlink(dir + entry.Name()); strings.HasPrefix(target, "socket:") {
			count++
		}
	}
	return count
}

// announcing returns the start of a packet that claims to have 15 MiB.
func announcing(kind byte) []byte {
	return append(binary.AppendUvarint([]byte{kind}, 15<<20), make([]byte, 8<<10)...)
}

// A client either drips, too slowly ever to finish, or stops after one byte.
var stalledPauses = []time.Duration{50 * time.Millisecond, time.Hour}

// Isolated.
func TestStalledBeforeConnectIsClosed(t *testing.T) {
	t.Parallel()
	s := newStalledSite(t, "connect_timeout: 500ms")
	before := s.sockets()
	for _, listener := range stalledListeners {
		s.stall(listener, 0, func(net.Conn, *stalledSocket) {})
		for _, pause := range stalledPauses {
			for _, inHandshakes := range []time.Duration{0, pause} {
				s.stall(listener, inHandshakes, func(stream net.Conn, socket *stalledSocket) {
					socket.pause = pause
					_, _ = stream.Write(announcing(0x10))
				})
			}
		}
	}
	s.expectAllClosed("connect_timeout", before)
}

// Isolated.
func TestStalledAfterConnectIsClosed(t *testing.T) {
	t.Parallel()
	s := newStalledSite(t, "connect_timeout: 1m")
	bystander := connect(t, s.Addr("tcp"))
	bystander.Publish(message("large", strings.Repeat("x", 6<<20), true))
	before := s.sockets()

	hello := (&codec.Connect{Version: codec.V5, CleanStart: true, KeepAlive: 1}).Append(nil, codec.V5)
	subscribe := (&codec.Subscribe{PacketID: 1, Subscriptions: []codec.Subscription{{Filter: "large"}}}).Append(nil, codec.V5)
	pings := slices.Repeat((&codec.Pingreq{}).Append(nil, codec.V5), 16<<10)
	for _, listener := range stalledListeners {
		for _, pause := range stalledPauses {
			s.stall(listener, 0, func(stream net.Conn, socket *stalledSocket) {
				_, _ = stream.Write(hello)
				socket.pause = pause
				_, _ = stream.Write(announcing(0x30))
			})
		}
		// It keeps pinging, and reads neither its message nor the answers.
		s.stall(listener, 0, func(stream net.Conn, _ *stalledSocket) {
			for _, err := stream.Write(slices.Concat(hello, subscribe)); err == nil; {
				_, err = stream.Write(pings)
			}
		})
	}
	bystander.Publish(message("small", "served meanwhile", false))
	s.expectAllClosed("keep_alive_timeout", before)
}
