// Package secure turns the tls section of an integration into TLS settings.
package secure

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Config is the section. Its files are read from those that Init is given.
type Config struct {
	CAFile     string `json:"ca_file"`
	CertFile   string `json:"cert_file"`
	KeyFile    string `json:"key_file"`
	ServerName string `json:"server_name"`
}

// Load returns the settings, which for the zero Config trust the system's
// authorities.
func (c Config) Load(files map[string][]byte) (*tls.Config, error) {
	settings := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: c.ServerName}
	if c.CAFile != "" {
		if settings.RootCAs = x509.NewCertPool(); !settings.RootCAs.AppendCertsFromPEM(plain(files[c.CAFile])) {
			return nil, fmt.Errorf("config.tls.ca_file: %s holds no PEM certificate", c.CAFile)
		}
	}
	if (c.CertFile == "") != (c.KeyFile == "") {
		return nil, errors.New("config.tls: cert_file and key_file go together; set both")
	}
	if c.CertFile != "" {
		pair, err := tls.X509KeyPair(plain(files[c.CertFile]), plain(files[c.KeyFile]))
		if err != nil {
			return nil, fmt.Errorf("config.tls: cert_file and key_file must be a PEM certificate and its unencrypted key: %w", err)
		}
		settings.Certificates = []tls.Certificate{pair}
	}
	return settings, nil
}

// plain undoes what an editor may have done to PEM: a byte order mark, UTF-16,
// other line ends and indentation.
func plain(text []byte) (pem []byte) {
	if decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text); err == nil {
		text = decoded
	}
	for line := range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == '\r' || r == '\n' }) {
		pem = append(append(pem, bytes.TrimSpace(line)...), '\n')
	}
	return pem
}
