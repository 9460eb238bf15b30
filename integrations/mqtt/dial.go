package mqtt

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"reflect"
	"strings"

	"github.com/coder/websocket"
)

// dialer reaches the other broker.
type dialer struct {
	address string
	// webURL is empty unless the way is a WebSocket.
	webURL string
	tls    *tls.Config
}

var schemes = map[string]struct {
	port        string
	secure, web bool
}{
	"mqtt": {"1883", false, false}, "tcp": {"1883", false, false},
	"mqtts": {"8883", true, false}, "tls": {"8883", true, false}, "ssl": {"8883", true, false},
	"ws": {"80", false, true}, "wss": {"443", true, true},
}

func newDialer(c config, files map[string][]byte) (d dialer, err error) {
	u, err := url.Parse(c.URL)
	if err != nil || schemes[u.Scheme].port == "" || u.Hostname() == "" {
		return d, errors.New("config.url: must be like mqtt://host:1883, mqtts://host:8883, ws://host/mqtt or wss://host/mqtt")
	}
	scheme := schemes[u.Scheme]
	d.address = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), scheme.port))
	switch {
	case u.User != nil:
		return d, errors.New("config.url: holds a login; set username and password instead")
	case strings.Contains(u.Hostname(), ":") && u.Host[0] != '[':
		return d, errors.New("config.url: write an IPv6 address in brackets, as in mqtt://[::1]:1883")
	case scheme.web:
		d.webURL = c.URL
	case len(u.Path) > 1 || u.RawQuery != "":
		return d, errors.New("config.url: only ws:// and wss:// take a path or a query")
	}
	if !scheme.secure {
		if !reflect.ValueOf(c.TLS).IsZero() {
			return d, errors.New("config.tls: the url does not use TLS; start it with mqtts:// or wss://")
		}
		return d, nil
	}
	if d.tls, err = c.TLS.Load(files); err == nil {
		d.tls.NextProtos = c.TLS.ALPN
	}
	return d, err
}

func (d dialer) dial(ctx context.Context) (net.Conn, error) {
	switch {
	case d.webURL != "":
		return d.dialWeb(ctx)
	case d.tls != nil:
		return (&tls.Dialer{Config: d.tls}).DialContext(ctx, "tcp", d.address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", d.address)
}

func (d dialer) dialWeb(ctx context.Context) (net.Conn, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: d.tls, MaxResponseHeaderBytes: 64 << 10}
	defer transport.CloseIdleConnections()
	socket, _, err := websocket.Dial(ctx, d.webURL, &websocket.DialOptions{Subprotocols: []string{"mqtt"}, HTTPClient: &http.Client{
		// A redirect would take the login elsewhere.
		Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}})
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if err != nil {
		return nil, fmt.Errorf("opening a WebSocket: %w", err)
	}
	return webConn{websocket.NetConn(context.Background(), socket, websocket.MessageBinary), socket}, nil
}

type webConn struct {
	net.Conn
	socket *websocket.Conn
}

// Close does not wait for a closing handshake, which a lost peer never makes.
func (w webConn) Close() error {
	err := w.socket.CloseNow()
	_ = w.Conn.Close() // it only stops its timers now
	return err
}
