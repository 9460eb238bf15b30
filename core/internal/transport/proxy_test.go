package transport

import (
	"bufio"
	"net"
	"net/netip"
	"strings"
	"testing"
	"testing/iotest"
)

const (
	proxySignature = "\r\n\r\n\x00\r\nQUIT\n"
	proxyV1        = "PROXY TCP4 192.0.2.7 192.0.2.1 4321 1883\r\n"
	proxyAddresses = "\xc0\x00\x02\x07\xc0\x00\x02\x01\x10\xe1\x07\x5b"
	proxyV2        = proxySignature + "\x21\x11\x00\x0c" + proxyAddresses
	proxyLocal     = proxySignature + "\x20\x00\x00\x00"
	proxyUnknown   = "PROXY UNKNOWN\r\n"
)

var proxySources = map[string]string{
	proxyV1: "192.0.2.7:4321",
	proxyV2: "192.0.2.7:4321",
	"PROXY TCP6 2001:db8::7 2001:db8::1 4321 1883\r\n": "[2001:db8::7]:4321",
	// A 1,024-byte NOOP extension follows the addresses.
	proxySignature + "\x21\x11\x04\x0f" + proxyAddresses + "\x04\x04\x00" + strings.Repeat("\x00", 1024): "192.0.2.7:4321",
}

func TestProxyHeaderGivesTheClientsAddress(t *testing.T) {
	forEach(t, allTypes, func(t *testing.T, kind string) {
		s := serve(t, Config{Type: kind, ProxyProtocol: true})
		for header, want := range proxySources {
			send(t, s.connect(header), "hello")
			accepted := s.handled()
			if got := accepted.Peer.Remote.String(); got != want {
				t.Errorf("%.40q gave %s, want %s", header, got, want)
			}
			expect(t, accepted.stream(), "hello")
		}
	})
}

func TestProxyHeaderMayArriveInPieces(t *testing.T) {
	for header, want := range proxySources {
		got, err := readProxyHeader(bufio.NewReader(iotest.OneByteReader(strings.NewReader(header))))
		if err != nil || got.String() != want {
			t.Errorf("%.40q gave %s, %v", header, got, err)
		}
	}
}

func TestBytesBehindTheProxyHeaderAreKept(t *testing.T) {
	s := serve(t, Config{Type: "tcp", ProxyProtocol: true})
	long := strings.Repeat("abc", openingSize)
	s.dial(proxyV2 + long)
	accepted := s.handled()
	if _, bare := accepted.Conn.(*net.TCPConn); !bare {
		t.Errorf("the connection is a %T", accepted.Conn)
	}
	expect(t, accepted.stream(), long)
}

func TestProxyHealthCheckIsNoError(t *testing.T) {
	forEach(t, allTypes, func(t *testing.T, kind string) {
		s := serve(t, Config{Type: kind, ProxyProtocol: true})
		for _, header := range []string{proxyLocal, proxyUnknown, proxyV2, ""} {
			for _, linger := range []int{-1, 0} { // HAProxy ends its checks with a reset.
				conn := s.dial(header).(*net.TCPConn)
				must(t, conn.SetLinger(linger))
				must(t, conn.Close())
				must(t, s.abandoned())
			}
		}
	})
}

func TestProxyMayConnectOnItsOwnBehalf(t *testing.T) {
	forEach(t, allTypes, func(t *testing.T, kind string) {
		s := serve(t, Config{Type: kind, ProxyProtocol: true})
		for _, header := range []string{proxyLocal, proxyUnknown, proxySignature + "\x20\x11\x00\x0c" + proxyAddresses} {
			send(t, s.connect(header), "hello")
			if remote := s.handled().Peer.Remote; !remote.Addr().IsLoopback() {
				t.Errorf("%q gave %s", header, remote)
			}
		}
	})
}

func TestTrustedProxyMustSendAValidHeader(t *testing.T) {
	s := serve(t, Config{Type: "tcp", ProxyProtocol: true})
	for _, opening := range []string{
		"\x10\x0c\x00\x04MQTT\x04\x02\x00\x00\x00\x00",
		"PROXY TCP4 nonsense 192.0.2.1 1 2\r\n",
		"PROXY " + strings.Repeat("x", 200),
		proxySignature + "\x21\x11\xff\xff",
	} {
		s.dial(opening)
		if s.abandoned() == nil {
			t.Errorf("%q passed for a health check", opening)
		}
	}
}

func TestProxyHeaderFromAnyoneElseIsNotBelieved(t *testing.T) {
	elsewhere := []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}
	forEach(t, allTypes, func(t *testing.T, kind string) {
		s := serve(t, Config{Type: kind, ProxyProtocol: true, TrustedProxies: elsewhere})
		s.connect("")
		s.handled()
		s.dial(proxyV1 + "\r\n")
		got := await(t, s.outcomes)
		if !got.Peer.Remote.Addr().IsLoopback() {
			t.Errorf("the peer is %s", got.Peer.Remote)
		}
		if kind == "tcp" {
			expect(t, got.stream(), proxyV1)
			must(t, got.Conn.Close())
		} else if got.err == nil {
			t.Error("the header was not refused")
		}
	})
}

func TestPrivateAddressesAreTrustedByDefault(t *testing.T) {
	for addr, want := range map[string]bool{
		"127.0.0.1": true, "::1": true, "10.1.2.3": true, "172.16.0.1": true, "192.168.1.1": true, "fd00::1": true,
		"192.0.2.1": false, "2001:db8::1": false,
	} {
		if got := (Config{ProxyProtocol: true}).expectsProxyHeader(netip.MustParseAddr(addr)); got != want {
			t.Errorf("%s is trusted: %v", addr, got)
		}
	}
}
