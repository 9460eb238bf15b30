package kafka

import (
	"context"
	"crypto/tls"
	"net"
	"time"

	"github.com/IBM/sarama"
)

// conn is a connection that serves one request at a time. Kafka answers a
// connection in order, so requests that shared one would wait for each other.
type conn struct {
	*sarama.Broker
	socket   net.Conn
	dialedAt time.Time
	// vouched is set once this writer has proved unfenced since it connected.
	vouched bool
	// polling and idleSince are guarded by the broker's lock.
	polling   bool
	idleSince time.Time
}

func dial(ctx context.Context, address string, secure *tls.Config, config sarama.Config) (*conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	c := &conn{Broker: sarama.NewBroker(address), socket: socket, dialedAt: time.Now()}
	stream := socket
	if secure != nil {
		if secure.ServerName == "" {
			secure = secure.Clone()
			secure.ServerName, _, _ = net.SplitHostPort(address)
		}
		encrypted := tls.Client(socket, secure)
		stream, err = encrypted, encrypted.HandshakeContext(ctx)
	}
	if err == nil {
		// Sarama takes no context, but a request fails once its socket is closed.
		config.Net.Proxy.Enable, config.Net.Proxy.Dialer = true, dialed{stream}
		err = c.Open(&config)
	}
	if err == nil {
		_, err = c.Connected()
	}
	if err != nil {
		c.abort()
		return nil, err
	}
	return c, nil
}

// abort closes the connection, and fails the request that is on it.
func (c *conn) abort() {
	_ = c.socket.Close()
	_ = c.Close()
}

// dialed hands sarama a connection that is already made.
type dialed struct{ conn net.Conn }

func (d dialed) Dial(string, string) (net.Conn, error) { return d.conn, nil }
