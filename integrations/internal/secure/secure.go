// Package secure turns the tls section of an integration into TLS settings.
package secure

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"github.com/weirmq/weir/sdk"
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

// plain undoes what an editor may have done to PEM, indentation included. What is
// not text yields nothing, and so no certificate.
func plain(data []byte) (pem []byte) {
	text, _ := sdk.DecodeText(data)
	for line := range strings.Lines(text) {
		pem = append(append(pem, strings.TrimSpace(line)...), '\n')
	}
	return pem
}
