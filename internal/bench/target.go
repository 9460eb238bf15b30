package bench

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"

	"github.com/weirmq/weir/internal/pemfile"

	"github.com/weirmq/weir/internal/bench/netloop"
)

// TLSOptions apply to tls:// and wss://.
type TLSOptions struct {
	// CAFile replaces the system's roots.
	CAFile            string
	CertFile, KeyFile string
	// ServerName replaces the URL's host as the name to verify.
	ServerName string
	Insecure   bool
}

var (
	schemeAliases = map[string]string{"mqtt": "tcp", "mqtts": "tls", "ssl": "tls"}
	defaultPorts  = map[string]string{"tcp": "1883", "tls": "8883", "ws": "80", "wss": "443"}
)

// targets returns the broker and then, if they have another, the subscribers'.
func (c *Config) targets() ([]netloop.Target, error) {
	first, err := c.target("--url", c.URL)
	if err != nil || c.SubscriberURL == "" {
		return []netloop.Target{first}, err
	}
	second, err := c.target("--subscriber-url", c.SubscriberURL)
	return []netloop.Target{first, second}, err
}

func (c *Config) target(flag, text string) (netloop.Target, error) {
	target, err := c.TLS.Target(flag, text)
	target.Portable = c.portable
	return target, err
}

// Target returns the broker at the URL that a flag was given.
func (o TLSOptions) Target(flag, text string) (netloop.Target, error) {
	address, err := parseURL(text)
	if err != nil {
		return netloop.Target{}, fmt.Errorf("%s: %w", flag, err)
	}
	target := netloop.Target{URL: address}
	if address.Scheme == "tls" || address.Scheme == "wss" {
		target.TLS, err = o.load(address.Hostname())
	} else if o != (TLSOptions{}) {
		err = errors.New("the --tls flags need a tls:// or wss:// URL")
	}
	return target, err
}

// parseURL fills in the scheme, port and path that text leaves out.
func parseURL(text string) (*url.URL, error) {
	if !strings.Contains(text, "://") {
		text = "tcp://" + text
	}
	u, err := url.Parse(text)
	if err != nil {
		return nil, errors.Unwrap(err) // the wrapper repeats the URL, which may hold a password
	}
	if scheme, ok := schemeAliases[u.Scheme]; ok {
		u.Scheme = scheme
	}
	port, known := defaultPorts[u.Scheme]
	if u.Port() != "" {
		port = u.Port()
	}
	webSocket := u.Scheme == "ws" || u.Scheme == "wss"
	switch number, err := strconv.ParseUint(port, 10, 16); {
	case !known:
		return nil, fmt.Errorf("the scheme must be tcp, tls, ws or wss, not %q", u.Scheme)
	case u.User != nil:
		return nil, errors.New("give credentials with --username and --password")
	case u.Hostname() == "":
		return nil, fmt.Errorf("%q names no host", text)
	case strings.ContainsAny(u.Hostname(), ":[]") && u.Host[0] != '[':
		return nil, errors.New("write an IPv6 address in brackets, as in [::1]:1883")
	case err != nil || number == 0:
		return nil, fmt.Errorf("the port must be from 1 to 65535, not %q", port)
	case !webSocket && strings.Trim(u.Path, "/") != "":
		return nil, fmt.Errorf("only ws:// and wss:// take a path such as %q", u.Path)
	}
	u.Host = net.JoinHostPort(u.Hostname(), port)
	if webSocket && u.Path == "" {
		u.Path = "/mqtt"
	}
	return u, nil
}

func (o TLSOptions) load(host string) (*tls.Config, error) {
	config := &tls.Config{ServerName: host, InsecureSkipVerify: o.Insecure}
	if o.ServerName != "" {
		config.ServerName = o.ServerName
	}
	if o.CAFile != "" {
		var err error
		if config.RootCAs, err = pemfile.Roots(o.CAFile); err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
	}
	if (o.CertFile == "") != (o.KeyFile == "") {
		return nil, errors.New("--tls-cert and --tls-key go together")
	}
	if o.CertFile != "" {
		pair, _, err := pemfile.KeyPair(o.CertFile, o.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
