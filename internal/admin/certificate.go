package admin

import (
	"crypto/tls"
	"sync"
	"time"

	"github.com/weirmq/weir/internal/pemfile"
)

// certificate is the server's own, read again at most once a second.
type certificate struct {
	certFile, keyFile string

	mu      sync.Mutex
	current *tls.Certificate
	read    time.Time
}

// CheckCertificate reports why Start would refuse the pair.
func CheckCertificate(certFile, keyFile string) error {
	_, err := (&certificate{certFile: certFile, keyFile: keyFile}).get(nil)
	return err
}

// get keeps the last good pair, as a renewal replaces one file before the other.
func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.read) < time.Second {
		return c.current, nil
	}
	switch pair, _, err := pemfile.KeyPair(c.certFile, c.keyFile); {
	case err == nil:
		c.current = &pair
	case c.current == nil:
		return nil, err
	}
	c.read = time.Now()
	return c.current, nil
}
