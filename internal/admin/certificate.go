package admin

import (
	"bytes"
	"cmp"
	"crypto/tls"
	"os"
	"sync"
	"time"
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
	chain, chainErr := os.ReadFile(c.certFile)
	key, keyErr := os.ReadFile(c.keyFile)
	mark := []byte("\ufeff")
	pair, err := tls.X509KeyPair(bytes.TrimPrefix(chain, mark), bytes.TrimPrefix(key, mark))
	switch err = cmp.Or(chainErr, keyErr, err); {
	case err == nil:
		c.current = &pair
	case c.current == nil:
		return nil, err
	}
	c.read = time.Now()
	return c.current, nil
}
