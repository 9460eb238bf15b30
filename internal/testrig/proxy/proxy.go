// Package proxy is a loopback network between a program and a server, which a
// test can cut.
package proxy

import (
	"bytes"
	"net"
	"sync"
	"testing"
)

// Proxy forwards connections until the test ends.
type Proxy struct {
	// Addr is the host:port to connect to.
	Addr string

	target   string
	listener net.Listener

	mu    sync.Mutex
	conns []net.Conn
	down  bool
	// spoken is signalled when silent changes.
	silent bool
	spoken sync.Cond
	// trap is a text whose request will lose its answer, and doomed is the
	// connection that has carried it.
	trap   []byte
	doomed net.Conn
}

// reader returns the next piece of what a server sends.
type reader func(server net.Conn) ([]byte, error)

// Start returns a proxy for any server.
func Start(t testing.TB, target string) *Proxy {
	t.Helper()
	p := listen(t, target)
	go p.accept(readSome)
	return p
}

func readSome(from net.Conn) ([]byte, error) {
	buffer := make([]byte, 16<<10)
	n, err := from.Read(buffer)
	return buffer[:n], err
}

func listen(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{Addr: listener.Addr().String(), target: target, listener: listener}
	p.spoken.L = &p.mu
	t.Cleanup(func() {
		_ = listener.Close()
		p.SetDown(true)
		p.SetSilent(false)
	})
	return p
}

func (p *Proxy) accept(read reader) {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		go p.serve(client, read)
	}
}

func (p *Proxy) serve(client net.Conn, read reader) {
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
		answer, err := read(server)
		p.mu.Lock()
		p.awaitSpeech()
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
		p.mu.Lock()
		p.awaitSpeech()
		if p.trap != nil && bytes.Contains(request, p.trap) {
			p.trap, p.doomed = nil, server
		}
		p.mu.Unlock()
		if err != nil {
			return
		}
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

// SetSilent says whether to hold up all traffic, as a network does that drops
// packets. Neither side is told, and what they have sent arrives afterwards.
func (p *Proxy) SetSilent(silent bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.silent = silent
	p.spoken.Broadcast()
}

func (p *Proxy) awaitSpeech() {
	for p.silent {
		p.spoken.Wait()
	}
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
