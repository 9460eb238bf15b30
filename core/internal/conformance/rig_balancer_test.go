package conformance

import (
	"slices"
	"sync"

	"github.com/weirmq/weir/core/internal/engine"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/transport"
)

// balancer is the least helpful one that a cluster could stand behind. It sends a
// client ID to another node than last time, and a new one to another node than
// the publisher's or, until there is one, the last client's.
type balancer struct {
	packetSize int
	oneNode    bool

	mu     sync.Mutex
	nodes  engines
	latest int
	// served is where each client ID last went, and chosen where it goes next.
	served, chosen map[string]int
}

func (l *balancer) setNodes(nodes engines) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.nodes = slices.Clone(nodes)
}

// sendTo chooses the node for the next connection of a client ID.
func (l *balancer) sendTo(node int, clientID string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.chosen[clientID] = node
}

func (l *balancer) nodeFor(clientID string) *engine.Engine {
	l.mu.Lock()
	defer l.mu.Unlock()
	next := func(node int) int { return (node + 1) % len(l.nodes) }
	node, isChosen := l.chosen[clientID]
	delete(l.chosen, clientID)
	if last, known := l.served[clientID]; known && !isChosen {
		node = next(last)
	} else if !isChosen {
		node = next(l.latest)
		if publisher, known := l.served["publisher"]; known && node == publisher {
			node = next(node)
		}
	}
	if l.oneNode {
		node = 0
	}
	for l.nodes[node] == nil {
		node = next(node)
	}
	l.latest, l.served[clientID] = node, node
	return l.nodes[node]
}

// Admit implements transport.Handler. The node is asked once it is known.
func (l *balancer) Admit() bool { return true }

// Abandon implements transport.Handler.
func (l *balancer) Abandon(peer transport.Peer, err error) {
	if node := l.nodeFor(""); node.Admit() {
		node.Abandon(peer, err)
	}
}

// Handle implements transport.Handler. A node judges whatever is no CONNECT.
func (l *balancer) Handle(a transport.Accepted) {
	clientID, buffer := "", make([]byte, 1024)
	for err := a.Conn.SetReadDeadline(a.Deadline); ; {
		connect, _, refusal := session.Greet(a.Buffered, l.packetSize)
		if connect != nil {
			clientID = connect.ClientID
		}
		if connect != nil || refusal != nil || err != nil {
			break
		}
		var n int
		n, err = a.Conn.Read(buffer)
		a.Buffered = append(a.Buffered, buffer[:n]...)
	}
	if node := l.nodeFor(clientID); node.Admit() {
		node.Handle(a)
	} else {
		_ = a.Conn.Close()
	}
}
