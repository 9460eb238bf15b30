package transport

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/weirmq/weir/core/internal/flow"
)

// Config describes one listener.
type Config struct {
	Name string
	// Type is tcp, tls, ws or wss.
	Type string
	// Address is host:port. An empty host means every interface.
	Address string

	// Path is where ws and wss accept the upgrade: /mqtt by default.
	Path string
	// AllowedOrigins are the web pages that may connect to ws and wss, such as
	// "https://*.example.com". On loopback they add to the pages of this
	// machine; beyond it, none means any.
	AllowedOrigins []string

	// Certificates are the server's own. A client gets the first that it
	// supports, so RSA and ECDSA can stand side by side.
	Certificates []KeyPair
	// ClientCAFile holds the authorities that sign client certificates.
	ClientCAFile string
	// CRLFile holds revocation lists: any number as PEM, or one as DER.
	CRLFile string
	// ClientCertOptional lets in clients without a certificate although
	// ClientCAFile is set.
	ClientCertOptional bool

	// ProxyProtocol requires a PROXY header from TrustedProxies.
	ProxyProtocol bool
	// TrustedProxies are the loopback and private ranges by default.
	TrustedProxies []netip.Prefix

	Throttle Throttle
	// Ration, if set, paces the accepts and the TLS handshakes.
	Ration *flow.Ration
}

// KeyPair names a PEM certificate chain, leaf first, and its PEM private key.
type KeyPair struct{ CertFile, KeyFile string }

// FieldError is a mistake in one setting of a listener.
type FieldError struct {
	// Field is the configuration key, such as "cert_file".
	Field string
	Err   error
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Err.Error() }
func (e *FieldError) Unwrap() error { return e.Err }

// Check returns, as a *FieldError, the first thing that Listen would refuse. It
// reads the TLS files but binds nothing.
func (c Config) Check() error {
	if err := c.checkSettings(); err != nil || !c.secure() {
		return err
	}
	_, err := loadCredentials(c)
	return err
}

func (c Config) secure() bool    { return c.Type == "tls" || c.Type == "wss" }
func (c Config) webSocket() bool { return c.Type == "ws" || c.Type == "wss" }

func (c Config) checkSettings() error {
	if c.Type != "tcp" && !c.secure() && !c.webSocket() {
		return &FieldError{"type", fmt.Errorf("%q is not a listener type; use tcp, tls, ws or wss", c.Type)}
	}
	if err := checkAddress(c.Address); err != nil {
		return &FieldError{"address", err}
	}
	const needsTLS, needsWebSocket = "needs type tls or wss", "needs type ws or wss"
	for _, rule := range []struct {
		broken         bool
		field, problem string
	}{
		{c.Path != "" && !c.webSocket(), "path", needsWebSocket},
		{c.Path != "" && (c.Path[0] != '/' || strings.ContainsAny(c.Path, "?#")), "path", `must start with "/" and hold no "?" or "#", as in /mqtt`},
		{len(c.AllowedOrigins) > 0 && !c.webSocket(), "allowed_origins", needsWebSocket},
		{len(c.Certificates) > 0 && !c.secure(), "cert_file", needsTLS},
		{len(c.Certificates) == 0 && c.secure(), "cert_file", "is required for type " + c.Type + ", with key_file"},
		{c.ClientCAFile != "" && !c.secure(), "client_ca_file", needsTLS},
		{c.CRLFile != "" && c.ClientCAFile == "", "crl_file", "needs client_ca_file"},
		{c.ClientCertOptional && c.ClientCAFile == "", "client_cert_optional", "needs client_ca_file"},
		{len(c.TrustedProxies) > 0 && !c.ProxyProtocol, "trusted_proxies", "needs proxy_protocol: true"},
	} {
		if rule.broken {
			return &FieldError{rule.field, errors.New(rule.problem)}
		}
	}
	for _, prefix := range c.TrustedProxies {
		if !prefix.IsValid() || prefix.Addr().Is4In6() {
			return &FieldError{"trusted_proxies", fmt.Errorf("%q is not a range such as 10.0.0.0/8 or fd00::/8", prefix)}
		}
	}
	for _, origin := range c.AllowedOrigins {
		if _, err := parseOriginPattern(origin); err != nil {
			return &FieldError{"allowed_origins", err}
		}
	}
	return nil
}

func checkAddress(address string) error {
	if _, port, err := net.SplitHostPort(address); err != nil || port == "" {
		return fmt.Errorf(`%q is not host:port, such as "127.0.0.1:1883" or ":1883"`, address)
	}
	if _, err := net.ResolveTCPAddr("tcp", address); err != nil {
		return fmt.Errorf("cannot use %q: %w", address, err)
	}
	return nil
}
