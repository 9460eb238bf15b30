package redis

import (
	"net"
	"testing"
)

func TestRestartKeepsAddressAndData(t *testing.T) {
	server := Start(t)
	server.Do("SET", "key", "value")
	first := server.PID()
	server.Restart()
	if got := server.Do("GET", "key"); got != "value" || server.PID() == first {
		t.Fatalf("process %d, after %d, has %v", server.PID(), first, got)
	}
}

func TestSharedOutlivesTheTestThatStartedIt(t *testing.T) {
	skipIfShort(t)
	var addr string
	t.Run("first", func(t *testing.T) { addr = Shared(t) })
	conn, err := net.Dial("tcp", addr)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if again := Shared(t); again != addr {
		t.Fatalf("got %s and then %s", addr, again)
	}
}
