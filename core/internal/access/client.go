package access

import (
	"net/netip"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/sdk"
)

// Client is a connection, or the last connection of an offline session.
type Client struct {
	ID, Username, Listener string
	// ServerName is the one that it asked for in its TLS handshake.
	ServerName string
	Remote     netip.AddrPort
	Version    codec.Version
	// Grant is nil until it is authenticated.
	Grant *Grant
}

// ForExtension returns a description that the extension may keep or change.
func (c *Client) ForExtension() *sdk.Client {
	client := &sdk.Client{
		Id: c.ID, Username: c.Username, Listener: c.Listener, ProtocolVersion: uint32(c.Version), ServerName: c.ServerName,
	}
	if c.Remote.IsValid() {
		client.Ip, client.Port = c.Remote.Addr().String(), uint32(c.Remote.Port())
	}
	if c.Grant != nil {
		terms := c.Grant.inFull()
		client.Cert, client.Grant = c.Grant.cert.CloneVT(), terms.CloneVT()
	}
	return client
}
