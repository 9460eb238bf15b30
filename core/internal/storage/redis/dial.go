package redis

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"net"
)

// rueidis sends these commands whenever it takes back a connection on which a call
// has once met its keep-alive. If Redis refuses the PINGs, as it does while its disk
// is full, rueidis miscounts the answers and panics where nobody can recover.
var cleanup = []byte("*1\r\n$12\r\nSUNSUBSCRIBE\r\n*1\r\n$4\r\nPING\r\n*1\r\n$7\r\nDISCARD\r\n")

// longestCleanup keeps a full buffer, which may end in a message's bytes, from passing for one.
const longestCleanup = 256

// guardedConn fails instead of sending the cleanup, so that rueidis drops it.
type guardedConn struct{ net.Conn }

func (c guardedConn) Write(data []byte) (int, error) {
	if len(data) <= longestCleanup && bytes.HasSuffix(data, cleanup) {
		return 0, errors.New("the connection is not to be used again")
	}
	return c.Conn.Write(data)
}

func dial(ctx context.Context, address string, plain *net.Dialer, secure *tls.Config) (net.Conn, error) {
	connect := plain.DialContext
	if secure != nil {
		connect = (&tls.Dialer{NetDialer: plain, Config: secure}).DialContext
	}
	conn, err := connect(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return guardedConn{conn}, nil
}
