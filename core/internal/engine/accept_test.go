package engine

import (
	"net"
	"sync"
	"testing"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/transport"
	"github.com/weirmq/weir/internal/control"
)

// closedMidRead is a connection that is closed between a read and its return.
type closedMidRead struct {
	net.Conn
	provoke, noteClose func()
	closed             chan struct{}
}

func (c closedMidRead) Read(into []byte) (int, error) {
	n, err := c.Conn.Read(into)
	c.provoke()
	<-c.closed
	return n, err
}

func (c closedMidRead) SetDeadline(time.Time) error { return nil }

func (c closedMidRead) Close() error {
	c.noteClose()
	return c.Conn.Close()
}

func TestAConnectWhoseSocketAStopHasClosedGoesNoFurther(t *testing.T) { // One owner
	e, events := startLoneNode(t), make(chan control.Event, 16)
	defer e.Observe(func(event control.Event) { events <- event })()
	client, server := net.Pipe()
	defer client.Close()
	go func() {
		_, _ = client.Write((&codec.Connect{Version: codec.V5, ClientID: "late", CleanStart: true}).Append(nil, codec.V5))
	}()
	closed := make(chan struct{})
	conn := closedMidRead{server, e.endAdmitting, sync.OnceFunc(func() { close(closed) }), closed}
	if !e.Admit() {
		t.Fatal("the socket was not admitted")
	}
	e.Handle(transport.Accepted{Conn: conn, Peer: transport.Peer{Listener: "plain"}, Deadline: time.Now().Add(time.Minute)})
	if event := <-events; event.Kind != control.Refused || event.Cause != control.ShuttingDown {
		t.Errorf("got %+v, want it turned away", event)
	}
}
