package mosquitto

import (
	"io"
	"net"
	"testing"

	"github.com/weirmq/weir/core/codec"
)

func TestRestartKeepsAddressAndConfiguration(t *testing.T) {
	broker := Start(t, "allow_anonymous false")
	address, first := broker.Addr, broker.PID()
	broker.Restart()
	if broker.PID() == first {
		t.Fatal("the same process still runs")
	}

	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	connect := codec.Connect{Version: codec.V311, ClientID: "anonymous", CleanStart: true, KeepAlive: 60}
	if _, err := conn.Write(connect.Append(nil, codec.V311)); err != nil {
		t.Fatal(err)
	}
	got := make([]byte, 4)
	if _, err := io.ReadFull(conn, got); err != nil {
		t.Fatal(err)
	}
	if want := (&codec.Connack{Reason: codec.NotAuthorized}).Append(nil, codec.V311); string(got) != string(want) {
		t.Fatalf("got % x, want % x", got, want)
	}
}
