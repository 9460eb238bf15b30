package core

import (
	"crypto/tls"
	"errors"

	"github.com/weirmq/weir/internal/pemfile"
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
		var err error
		if config.RootCAs, err = pemfile.Roots(t.CAFile); err != nil {
			report("ca_file", err)
		}
	}
	switch {
	case t.CertFile == "" && t.KeyFile == "":
		return config
	case t.CertFile == "":
		report("cert_file", errors.New("is missing: set it, or remove key_file"))
		return config
	case t.KeyFile == "":
		report("key_file", errors.New("is missing: set it, or remove cert_file"))
		return config
	}
	files := *t
	first, key, err := pemfile.KeyPair(files.CertFile, files.KeyFile)
	if err != nil {
		report(key, err)
	}
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		if latest, _, err := pemfile.KeyPair(files.CertFile, files.KeyFile); err == nil {
			return &latest, nil
		}
		return &first, nil // the files are half replaced
	}
	return config
}
