// Package certs makes certificate authorities, certificates and revocation lists
// for tests, and writes them as PEM files to a temporary folder.
package certs

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Cert is an authority or a leaf, with its key.
type Cert struct {
	X509 *x509.Certificate
	// CertFile holds the certificate and the intermediates above it; KeyFile its key.
	CertFile, KeyFile string

	t   testing.TB
	key crypto.Signer
	// chain is the DER form of what CertFile holds.
	chain [][]byte
	root  bool
}

// NewCA returns a root authority.
func NewCA(t testing.TB, name string) *Cert {
	t.Helper()
	return issue(t, nil, authority(name), newECDSAKey(t))
}

// Intermediate returns an authority signed by c.
func (c *Cert) Intermediate(name string) *Cert {
	c.t.Helper()
	return issue(c.t, c, authority(name), newECDSAKey(c.t))
}

// Leaf returns an ECDSA certificate signed by c, with name as its CN. It serves
// as a client's, or as a server's for localhost, 127.0.0.1 and ::1.
func (c *Cert) Leaf(name string) *Cert {
	c.t.Helper()
	return issue(c.t, c, leaf(name), newECDSAKey(c.t))
}

// RSALeaf is Leaf with an RSA key.
func (c *Cert) RSALeaf(name string) *Cert {
	c.t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	check(c.t, err)
	return issue(c.t, c, leaf(name), key)
}

// CRL returns a PEM revocation list signed by c.
func (c *Cert) CRL(revoked ...*Cert) []byte {
	c.t.Helper()
	now := time.Now()
	list := &x509.RevocationList{Number: big.NewInt(now.UnixNano()), ThisUpdate: now, NextUpdate: now.Add(24 * time.Hour)}
	for _, cert := range revoked {
		list.RevokedCertificateEntries = append(list.RevokedCertificateEntries,
			x509.RevocationListEntry{SerialNumber: cert.X509.SerialNumber, RevocationTime: now})
	}
	der, err := x509.CreateRevocationList(rand.Reader, list, c.X509, c.key)
	check(c.t, err)
	return encode("X509 CRL", der)
}

// CRLFile writes CRL to a new file and returns its path.
func (c *Cert) CRLFile(revoked ...*Cert) string {
	c.t.Helper()
	return write(c.t, filepath.Join(c.t.TempDir(), "crl.pem"), c.CRL(revoked...))
}

// PEM returns what CertFile holds.
func (c *Cert) PEM() []byte { return encode("CERTIFICATE", c.chain...) }

// TLS returns c as a client or server presents it.
func (c *Cert) TLS() tls.Certificate {
	return tls.Certificate{Certificate: c.chain, PrivateKey: c.key, Leaf: c.X509}
}

// ClientConfig trusts the authority c, and presents client unless it is nil.
func (c *Cert) ClientConfig(client *Cert) *tls.Config {
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "localhost"}
	config.RootCAs.AddCert(c.X509)
	if client != nil {
		// Also to a server that asks for other authorities, so that tests see it refuse.
		presented := client.TLS()
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &presented, nil }
	}
	return config
}

func authority(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
	}
}

func leaf(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
	}
}

// issue signs template by issuer, or by its own key if issuer is nil.
func issue(t testing.TB, issuer *Cert, template *x509.Certificate, key crypto.Signer) *Cert {
	t.Helper()
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	parent, signer := template, key
	if issuer != nil {
		parent, signer = issuer.X509, issuer.key
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	check(t, err)
	c := &Cert{t: t, key: key, chain: [][]byte{der}, root: issuer == nil}
	if issuer != nil && !issuer.root {
		c.chain = append(c.chain, issuer.chain...)
	}
	c.X509, err = x509.ParseCertificate(der)
	check(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	check(t, err)
	dir := t.TempDir()
	c.CertFile = write(t, filepath.Join(dir, "cert.pem"), c.PEM())
	c.KeyFile = write(t, filepath.Join(dir, "key.pem"), encode("PRIVATE KEY", keyDER))
	return c
}

func newECDSAKey(t testing.TB) crypto.Signer {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	return key
}

func encode(kind string, blocks ...[]byte) []byte {
	var text []byte
	for _, der := range blocks {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})...)
	}
	return text
}

func write(t testing.TB, path string, data []byte) string {
	t.Helper()
	check(t, os.WriteFile(path, data, 0o600))
	return path
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("make test certificates: %v", err)
	}
}
