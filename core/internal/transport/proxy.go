package transport

import (
	"bufio"
	"bytes"
	"net/netip"
	"slices"

	proxyproto "github.com/pires/go-proxyproto"
)

// longestProxyLine is the limit on a version 1 header.
const longestProxyLine = 107

// expectsProxyHeader reports whether a connection from addr must start with a
// PROXY header. Any other is taken to be a client, and none is looked for.
func (c Config) expectsProxyHeader(addr netip.Addr) bool {
	if !c.ProxyProtocol {
		return false
	}
	if len(c.TrustedProxies) == 0 {
		return addr.IsLoopback() || addr.IsPrivate()
	}
	addr = addr.WithZone("")
	return slices.ContainsFunc(c.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// readProxyHeader returns the client's address, or the zero value if the proxy
// speaks for itself (LOCAL, UNKNOWN) or has no TCP address to give.
func readProxyHeader(reader *bufio.Reader) (netip.AddrPort, error) {
	if err := bufferProxyLine(reader); err != nil {
		return netip.AddrPort{}, err
	}
	header, err := proxyproto.Read(reader)
	if err != nil {
		return netip.AddrPort{}, err
	}
	source, _, ok := header.TCPAddrs()
	if !ok || header.Command.IsLocal() {
		return netip.AddrPort{}, nil
	}
	return addrPort(source), nil
}

// bufferProxyLine waits for the whole of a version 1 header, because the parser
// refuses one that arrives in pieces.
func bufferProxyLine(reader *bufio.Reader) error {
	for size := 1; size <= longestProxyLine; size++ {
		line, err := reader.Peek(size)
		if err != nil {
			return err
		}
		isVersion1 := bytes.HasPrefix(proxyproto.SIGV1, line[:min(size, len(proxyproto.SIGV1))])
		if !isVersion1 || line[size-1] == '\n' {
			break
		}
	}
	return nil
}
