package core

import (
	"errors"
	"net"
	"net/netip"
	"strings"

	"github.com/weirmq/weir/core/internal/transport"
)

// Listener is an address on which clients connect.
type Listener struct {
	Name string
	// Type is tcp, tls, ws or wss.
	Type string
	// Address is host:port. An empty host means every interface.
	Address string
	// Auth replaces Options.Auth for this listener.
	Auth *Auth

	// Path is where ws and wss accept connections: /mqtt by default.
	Path string
	// AllowedOrigins are the web pages that may connect to ws and wss. On loopback
	// they add to the pages of this machine; beyond it, none means any.
	AllowedOrigins []string

	// Certificates are the server's own. A client gets the first that it supports.
	Certificates []KeyPair
	// ClientCAFile holds the authorities that sign client certificates. With it a
	// certificate is required, unless ClientCertOptional is set.
	ClientCAFile       string
	ClientCertOptional bool
	// CRLFile holds revocation lists.
	CRLFile string

	// ProxyProtocol requires a PROXY header from TrustedProxies, which are the
	// loopback and private ranges by default.
	ProxyProtocol  bool
	TrustedProxies []netip.Prefix
}

// KeyPair names a PEM certificate chain, leaf first, and its PEM private key.
type KeyPair struct{ CertFile, KeyFile string }

func isLoopback(address string) bool {
	host, _, _ := net.SplitHostPort(address)
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

func (l Listener) transport() transport.Config {
	var certificates []transport.KeyPair
	for _, pair := range l.Certificates {
		certificates = append(certificates, transport.KeyPair(pair))
	}
	return transport.Config{
		Name: l.Name, Type: l.Type, Address: l.Address, Path: l.Path, AllowedOrigins: l.AllowedOrigins,
		Certificates: certificates, ClientCAFile: l.ClientCAFile, ClientCertOptional: l.ClientCertOptional, CRLFile: l.CRLFile,
		ProxyProtocol: l.ProxyProtocol, TrustedProxies: l.TrustedProxies,
	}
}

func (l Listener) optionError(err error) *OptionError {
	var field *transport.FieldError
	if errors.As(err, &field) {
		return &OptionError{"listeners." + l.Name + "." + field.Field, field.Err}
	}
	return &OptionError{"listeners." + l.Name, err}
}
