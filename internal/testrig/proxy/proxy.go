// Package proxy is a loopback network between a program and a server, which a
// test can cut.
package proxy

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"sync"
	"testing"
)

// Proxy forwards connections until the test ends.
type Proxy struct {
	// Addr is the host:port to connect to.
	Addr string

	target string
	// read returns the next piece of what the server sends.
	read func(server net.Conn) ([]byte, error)

	mu    sync.Mutex
	conns []net.Conn
	down  bool
	// trap is a text whose request will lose its answer, and doomed is the
	// connection that has carried it.
	trap   []byte
	doomed net.Conn
}

// Start returns a proxy for any server.
func Start(t testing.TB, target string) *Proxy {
	t.Helper()
	return start(t, target, func(*Proxy) func(net.Conn) ([]byte, error) { return readSome })
}

// StartKafka returns a proxy for a Kafka of one broker, without TLS. It puts its
// own address in the place of the one that Kafka advertises.
func StartKafka(t testing.TB, target string) *Proxy {
	t.Helper()
	return start(t, target, func(p *Proxy) func(net.Conn) ([]byte, error) {
		advertised, own := kafkaAddress(target), kafkaAddress(p.Addr)
		return func(server net.Conn) ([]byte, error) {
			frame := make([]byte, 4)
			if _, err := io.ReadFull(server, frame); err != nil {
				return nil, err
			}
			frame = append(frame, make([]byte, binary.BigEndian.Uint32(frame))...)
			_, err := io.ReadFull(server, frame[4:])
			return bytes.ReplaceAll(frame, advertised, own), err
		}
	})
}

func kafkaAddress(address string) []byte {
	parsed := netip.MustParseAddrPort(address)
	return binary.BigEndian.AppendUint32([]byte(parsed.Addr().String()), uint32(parsed.Port()))
}

func readSome(from net.Conn) ([]byte, error) {
	buffer := make([]byte, 16<<10)
	n, err := from.Read(buffer)
	return buffer[:n], err
}

func start(t testing.TB, target string, reader func(*Proxy) func(net.Conn) ([]byte, error)) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{Addr: listener.Addr().String(), target: target}
	p.read = reader(p)
	t.Cleanup(func() {
		_ = listener.Close()
		p.SetDown(true)
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client)
		}
	}()
	return p
}

func (p *Proxy) serve(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	defer server.Close()
	p.mu.Lock()
	down := p.down
	p.conns = append(p.conns, client, server)
	p.mu.Unlock()
	if down {
		return
	}
	go p.forward(client, server)
	for {
		answer, err := p.read(server)
		p.mu.Lock()
		doomed := p.doomed == server
		p.mu.Unlock()
		if err != nil || doomed {
			return
		}
		_, _ = client.Write(answer) // forward notices a lost client
	}
}

func (p *Proxy) forward(client, server net.Conn) {
	defer server.Close()
	for {
		request, err := readSome(client)
		if err != nil {
			return
		}
		p.mu.Lock()
		if p.trap != nil && bytes.Contains(request, p.trap) {
			p.trap, p.doomed = nil, server
		}
		p.mu.Unlock()
		_, _ = server.Write(request) // serve notices a lost server
	}
}

// SetDown cuts every connection, and says whether to refuse new ones.
func (p *Proxy) SetDown(down bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		_ = conn.Close()
	}
	p.conns, p.down = nil, down
}

// LoseAnswerTo lets the next request that holds text reach the server, and cuts
// its connection in place of the answer. It returns whether that has happened.
func (p *Proxy) LoseAnswerTo(text string) (sprung func() bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trap = []byte(text)
	return func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return p.trap == nil
	}
}
