package kafka

import (
	"net"
	"sync"
	"testing"
)

// proxy is the network between a node and Kafka.
type proxy struct {
	listener net.Listener

	mu    sync.Mutex
	conns []net.Conn
	down  bool
	// trap, if set, gets the next large request before Kafka does.
	trap *trap
}

// trapped is a size that only a test's own records reach.
const trapped = 2000

type trap struct {
	// A request waits between caught and release, and then answered is closed
	// once Kafka's answer has been thrown away, along with the connection.
	caught, release, answered chan struct{}
}

func newProxy(t *testing.T) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	p := &proxy{listener: listener}
	t.Cleanup(func() {
		_ = listener.Close()
		p.setDown(true)
	})
	return p
}

func (p *proxy) serve(target string) {
	for {
		node, err := p.listener.Accept()
		if err != nil {
			return
		}
		kafka, err := net.Dial("tcp", target)
		p.mu.Lock()
		if err == nil && !p.down {
			p.conns = append(p.conns, node, kafka)
			sprung := make(chan *trap, 1)
			go p.forward(node, kafka, sprung)
			go answer(kafka, node, sprung)
		} else if _ = node.Close(); err == nil {
			_ = kafka.Close()
		}
		p.mu.Unlock()
	}
}

func (p *proxy) forward(node, kafka net.Conn, sprung chan<- *trap) {
	var caught *trap
	for buffer := make([]byte, 64<<10); ; {
		n, err := node.Read(buffer)
		if err != nil {
			if caught == nil {
				_ = kafka.Close()
			}
			return
		}
		if caught == nil && n >= trapped {
			p.mu.Lock()
			caught, p.trap = p.trap, nil
			p.mu.Unlock()
			if caught != nil {
				sprung <- caught
				close(caught.caught)
				<-caught.release
			}
		}
		_, _ = kafka.Write(buffer[:n])
	}
}

func answer(kafka, node net.Conn, sprung <-chan *trap) {
	defer node.Close()
	defer kafka.Close()
	for buffer := make([]byte, 64<<10); ; {
		n, err := kafka.Read(buffer)
		select {
		case caught := <-sprung:
			close(caught.answered)
			return
		default:
		}
		if err != nil {
			return
		}
		_, _ = node.Write(buffer[:n])
	}
}

func (p *proxy) setTrap() *trap {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trap = &trap{make(chan struct{}), make(chan struct{}), make(chan struct{})}
	return p.trap
}

// setDown cuts every connection, and says whether there can be new ones.
func (p *proxy) setDown(down bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.conns {
		_ = c.Close()
	}
	p.conns, p.down = nil, down
}
