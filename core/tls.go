package core

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
)

// ClientTLS says how a node secures its connections to Kafka or Redis. The zero
// value trusts the system's authorities.
type ClientTLS struct {
	// CAFile holds the PEM authorities to trust in place of the system's.
	CAFile string
	// CertFile and KeyFile are the node's own PEM certificate chain and key. They
	// are reread for each new connection.
	CertFile, KeyFile string
	// ServerName is what every server's certificate must name. By default it is
	// the host that is dialled.
	ServerName string
}

func (t *ClientTLS) check(report reporter) { t.config(report) }

// config returns nil for nil. What it returns after a report is not to be used.
func (t *ClientTLS) config(report reporter) *tls.Config {
	if t == nil {
		return nil
	}
	config := &tls.Config{ServerName: t.ServerName}
	if t.CAFile != "" {
		config.RootCAs = x509.NewCertPool()
		if authorities, err := os.ReadFile(t.CAFile); err != nil {
			report("ca_file", err)
		} else if !config.RootCAs.AppendCertsFromPEM(authorities) {
			report("ca_file", fmt.Errorf(`%q holds no certificate: it must be PEM, with a "-----BEGIN CERTIFICATE" line`, t.CAFile))
		}
	}
	if t.CertFile == "" && t.KeyFile == "" {
		return config
	}
	files := *t
	first, key, err := files.keyPair()
	if err != nil {
		report(key, err)
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		if latest, _, err := files.keyPair(); err == nil {
			return &latest, nil
		}
		return &first, nil // the files are half replaced
	}
	return config
}

// keyPair returns, with an error, the key to blame.
func (t ClientTLS) keyPair() (pair tls.Certificate, key string, err error) {
	var contents [2][]byte
	keys := [2]string{"cert_file", "key_file"}
	for i, file := range [2]string{t.CertFile, t.KeyFile} {
		if file == "" {
			return pair, keys[i], fmt.Errorf("is missing: set it, or remove %s", keys[1-i])
		}
		if contents[i], err = os.ReadFile(file); err != nil {
			return pair, keys[i], err
		}
	}
	if pair, err = tls.X509KeyPair(contents[0], contents[1]); err != nil {
		return pair, keys[0], fmt.Errorf("%q and %q are not a PEM certificate and its key: %w", t.CertFile, t.KeyFile, err)
	}
	return pair, "", nil
}
