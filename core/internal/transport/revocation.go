package transport

import (
	"bytes"
	"crypto/x509"
	"errors"
	"fmt"
	"os"

	"github.com/weirmq/weir/internal/pemfile"
)

type revokedError struct{ certificate *x509.Certificate }

func (e *revokedError) Error() string {
	return fmt.Sprintf("certificate %q with serial number %X is revoked", e.certificate.Subject, e.certificate.SerialNumber)
}

// revocationList is a CRL, indexed by serial number.
type revocationList struct {
	*x509.RevocationList
	serials map[string]bool
}

// revokes checks the signature here, and not only at load, because the issuer
// may be an intermediate that only clients present.
func (l revocationList) revokes(certificate, issuer *x509.Certificate) bool {
	return bytes.Equal(l.RawIssuer, certificate.RawIssuer) && l.serials[certificate.SerialNumber.String()] && l.signedBy(issuer)
}

// signedBy ignores key usage: a CA that lacks cRLSign still means what it signs.
func (l revocationList) signedBy(issuer *x509.Certificate) bool {
	return issuer.CheckSignature(l.SignatureAlgorithm, l.RawTBSRevocationList, l.Signature) == nil
}

func readRevocationLists(path string, authorities []*x509.Certificate) ([]revocationList, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	encoded, err := splitRevocationLists(data)
	if err != nil {
		return nil, fmt.Errorf("%q: %w", path, err)
	}
	lists := make([]revocationList, len(encoded))
	for i, der := range encoded {
		if lists[i], err = parseRevocationList(der, authorities); err != nil {
			return nil, fmt.Errorf("%q: list %d: %w", path, i+1, err)
		}
	}
	return lists, nil
}

// splitRevocationLists returns the DER form of each list in a file.
func splitRevocationLists(data []byte) ([][]byte, error) {
	if !pemfile.Holds(data) {
		return [][]byte{data}, nil
	}
	blocks, err := pemfile.Decode(data)
	if err != nil {
		return nil, err
	}
	var encoded [][]byte
	for _, block := range blocks {
		if block.Type == "X509 CRL" {
			encoded = append(encoded, block.Bytes)
		}
	}
	if len(encoded) == 0 {
		return nil, fmt.Errorf("no revocation list found; the first block is %q", blocks[0].Type)
	}
	return encoded, nil
}

func parseRevocationList(der []byte, authorities []*x509.Certificate) (revocationList, error) {
	parsed, err := x509.ParseRevocationList(der)
	if err != nil {
		return revocationList{}, fmt.Errorf("not a version 2 CRL (openssl ca writes one if crlnumber is set): %w", err)
	}
	if len(parsed.Raw) != len(der) {
		return revocationList{}, errors.New("more bytes follow it; use PEM for several lists in one file")
	}
	list := revocationList{parsed, make(map[string]bool, len(parsed.RevokedCertificateEntries))}
	for _, entry := range parsed.RevokedCertificateEntries {
		list.serials[entry.SerialNumber.String()] = true
	}
	parsed.RevokedCertificateEntries, parsed.RevokedCertificates = nil, nil //nolint:staticcheck // Frees the deprecated copy too.

	var named, signed bool
	for _, authority := range authorities {
		if bytes.Equal(authority.RawSubject, list.RawIssuer) {
			named, signed = true, signed || list.signedBy(authority)
		}
	}
	if named && !signed {
		return revocationList{}, fmt.Errorf("it names %q as its issuer, but that certificate in client_ca_file did not sign it", list.Issuer)
	}
	return list, nil
}
