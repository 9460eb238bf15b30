package core

import (
	"math"
	"net"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/transport"
)

// On returns o for a broker whose data folder is on files.
func (o Options) On(files vfs.FS) Options {
	o.files = files
	return o
}

// InMemory returns o for a broker whose connections take no descriptors.
func (o Options) InMemory() Options {
	o.openFiles = math.MaxUint64
	return o
}

// Accept takes conn as if it had arrived at a listener, and reports whether there was room.
func (b *Broker) Accept(listener string, conn net.Conn) bool {
	if !b.node.Admit() {
		return false
	}
	b.node.Handle(transport.Accepted{Conn: conn, Peer: transport.Peer{Listener: listener}, Deadline: time.Now().Add(time.Minute)})
	return true
}
