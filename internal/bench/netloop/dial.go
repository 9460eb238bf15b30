package netloop

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/coder/websocket"
)

// Dial opens a connection that lasts until ctx ends.
func Dial(ctx context.Context, target Target) (io.ReadWriter, error) {
	if target.URL.Scheme == "ws" || target.URL.Scheme == "wss" {
		return dialWebSocket(ctx, target)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", target.URL.Host)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	if target.URL.Scheme == "tcp" {
		return conn, nil
	}
	secure := tls.Client(conn, target.TLS)
	if err := secure.HandshakeContext(ctx); err != nil {
		return nil, fmt.Errorf("TLS handshake: %w", err)
	}
	return secure, nil
}

func dialWebSocket(ctx context.Context, target Target) (io.ReadWriter, error) {
	// No proxy and no redirect: the load goes to the named broker or nowhere.
	client := &http.Client{
		Transport:     &http.Transport{TLSClientConfig: target.TLS, WriteBufferSize: 16 << 10, ReadBufferSize: 16 << 10},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	options := &websocket.DialOptions{HTTPClient: client, Subprotocols: []string{"mqtt"}}
	conn, _, err := websocket.Dial(ctx, target.URL.String(), options)
	if err != nil {
		client.CloseIdleConnections()
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.CloseNow() })
	// Closing ends reads and writes; a context that can end would cost each one.
	return websocket.NetConn(context.WithoutCancel(ctx), conn, websocket.MessageBinary), nil
}
