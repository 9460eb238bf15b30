package node

import (
	"github.com/weirmq/weir/core/internal/link"
	"github.com/weirmq/weir/core/internal/transport"
)

// Admit implements transport.Handler.
func (n *Node) Admit() bool {
	l := n.current.Load()
	if !l.Admit() {
		return false
	}
	l.admitted.Add(1)
	return true
}

// Abandon implements transport.Handler.
func (n *Node) Abandon(peer transport.Peer, err error) {
	if l := n.current.Load(); l.redeem() {
		l.Abandon(peer, err)
	}
}

// Handle implements transport.Handler.
func (n *Node) Handle(a transport.Accepted) {
	if l := n.current.Load(); l.redeem() {
		l.Handle(a)
	} else {
		_ = a.Conn.Close()
	}
}

// Adopt implements transport.Adopter.
func (n *Node) Adopt(socket link.Port, a transport.Accepted) bool {
	l := n.current.Load()
	if !l.redeem() {
		return false
	}
	adopted := l.Adopt(socket, a)
	if !adopted {
		l.admitted.Add(1)
	}
	return adopted
}

// redeem uses up one admission. A handshake that began in an earlier life brings
// none to this one, which has to admit one more to keep its count of sockets right.
func (l *life) redeem() bool {
	for {
		count := l.admitted.Load()
		if count == 0 {
			return l.Admit()
		}
		if l.admitted.CompareAndSwap(count, count-1) {
			return true
		}
	}
}
