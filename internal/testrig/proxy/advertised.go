package proxy

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/netip"
	"testing"
)

// StartKafka returns a proxy for a Kafka of one broker, without TLS. It puts its
// own address in the place of the one that Kafka advertises.
func StartKafka(t testing.TB, target string) *Proxy {
	t.Helper()
	return StartKafkaCluster(t, target)[0]
}

// StartKafkaCluster is StartKafka for each of several brokers.
func StartKafkaCluster(t testing.TB, targets ...string) []*Proxy {
	t.Helper()
	return startNaming(t, targets, readKafkaFrame, func(address netip.AddrPort) []string {
		return []string{string(binary.BigEndian.AppendUint32([]byte(address.Addr().String()), uint32(address.Port())))}
	})
}

// StartSentinel returns proxies for a Sentinel and then for the Redis servers
// that it watches. The first names the others in the place of those.
func StartSentinel(t testing.TB, sentinel string, servers ...string) []*Proxy {
	t.Helper()
	return startNaming(t, append([]string{sentinel}, servers...), readSome, func(address netip.AddrPort) []string {
		// As an answer, and in an event. The ports of tests all have five digits.
		return []string{fmt.Sprintf("$5\r\n%d\r\n", address.Port()), fmt.Sprint(address.Addr(), " ", address.Port())}
	})
}

// startNaming returns proxies that replace each spelling of a target's address
// with that of its proxy.
func startNaming(t testing.TB, targets []string, read reader, spell func(netip.AddrPort) []string) (proxies []*Proxy) {
	t.Helper()
	var theirs, ours []string
	for _, target := range targets {
		p := listen(t, target)
		proxies = append(proxies, p)
		theirs = append(theirs, spell(netip.MustParseAddrPort(target))...)
		ours = append(ours, spell(netip.MustParseAddrPort(p.Addr))...)
	}
	for _, p := range proxies {
		go p.accept(func(server net.Conn) ([]byte, error) {
			answer, err := read(server)
			for i := range theirs {
				answer = bytes.ReplaceAll(answer, []byte(theirs[i]), []byte(ours[i]))
			}
			return answer, err
		})
	}
	return proxies
}

func readKafkaFrame(server net.Conn) ([]byte, error) {
	frame := make([]byte, 4)
	if _, err := io.ReadFull(server, frame); err != nil {
		return nil, err
	}
	frame = append(frame, make([]byte, binary.BigEndian.Uint32(frame))...)
	_, err := io.ReadFull(server, frame[4:])
	return frame, err
}
