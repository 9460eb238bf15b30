package transport

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"slices"

	"github.com/weirmq/weir/internal/pemfile"
)

// credentials are one reading of a listener's TLS files. They never change.
type credentials struct {
	config *tls.Config
	// parents maps each authority in the CA file, by its DER form, to the one
	// there that signed it.
	parents     map[string]*x509.Certificate
	revocations []revocationList
}

func loadCredentials(c Config) (*credentials, error) {
	loaded := &credentials{config: &tls.Config{MinVersion: tls.VersionTLS12}}
	for _, files := range c.Certificates {
		pair, setting, err := pemfile.KeyPair(files.CertFile, files.KeyFile)
		if err != nil {
			return nil, &FieldError{setting, err}
		}
		loaded.config.Certificates = append(loaded.config.Certificates, pair)
	}
	if c.ClientCAFile == "" {
		return loaded, nil
	}
	authorities, err := pemfile.Certificates(c.ClientCAFile)
	if err != nil {
		return nil, &FieldError{"client_ca_file", err}
	}
	if c.CRLFile != "" {
		if loaded.revocations, err = readRevocationLists(c.CRLFile, authorities); err != nil {
			return nil, &FieldError{"crl_file", err}
		}
	}
	loaded.parents = findParents(authorities)
	loaded.config.ClientCAs = x509.NewCertPool()
	for _, authority := range authorities {
		loaded.config.ClientCAs.AddCert(authority)
	}
	loaded.config.ClientAuth = tls.RequireAndVerifyClientCert
	if c.ClientCertOptional {
		loaded.config.ClientAuth = tls.VerifyClientCertIfGiven
	}
	// Unlike VerifyPeerCertificate, this also runs when a session is resumed.
	loaded.config.VerifyConnection = loaded.refuseRevoked
	return loaded, nil
}

func findParents(authorities []*x509.Certificate) map[string]*x509.Certificate {
	parents := map[string]*x509.Certificate{}
	for _, child := range authorities {
		for _, parent := range authorities {
			if !child.Equal(parent) && bytes.Equal(child.RawIssuer, parent.RawSubject) && child.CheckSignatureFrom(parent) == nil {
				parents[string(child.Raw)] = parent
			}
		}
	}
	return parents
}

// complete extends a verified chain to the root. Verification stops at any
// certificate in the CA file, which may be an intermediate that its root, also
// in the file, has revoked.
func (c *credentials) complete(chain []*x509.Certificate) []*x509.Certificate {
	chain = slices.Clip(chain)
	for {
		parent := c.parents[string(chain[len(chain)-1].Raw)]
		if parent == nil || slices.ContainsFunc(chain, parent.Equal) {
			return chain
		}
		chain = append(chain, parent)
	}
}

func (c *credentials) refuseRevoked(state tls.ConnectionState) error {
	for _, chain := range state.VerifiedChains {
		chain = c.complete(chain)
		for i, certificate := range chain[:len(chain)-1] {
			for _, list := range c.revocations {
				if list.revokes(certificate, chain[i+1]) {
					return &revokedError{certificate}
				}
			}
		}
	}
	return nil
}
