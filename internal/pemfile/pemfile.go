// Package pemfile reads certificates and keys from PEM files as people save them,
// and says what is wrong with one that it cannot use.
package pemfile

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
)

var (
	byteOrderMark = []byte("\xef\xbb\xbf")
	begin         = []byte("-----BEGIN")
)

// Holds reports whether data is meant as PEM.
func Holds(data []byte) bool { return bytes.Contains(data, begin) }

// Decode is stricter than pem.Decode, which skips a damaged block in silence
// and would so accept a half-written bundle.
func Decode(data []byte) ([]*pem.Block, error) {
	// Files that were joined with cat may have a mark each.
	rest := bytes.ReplaceAll(data, byteOrderMark, nil)
	begun := bytes.Count(rest, begin)
	var blocks []*pem.Block
	for {
		var block *pem.Block
		if block, rest = pem.Decode(rest); block == nil {
			break
		}
		blocks = append(blocks, block)
	}
	if len(blocks) < begun || bytes.HasPrefix(bytes.TrimSpace(rest), []byte("-")) {
		return nil, errors.New("a PEM block is damaged or cut off")
	}
	if len(blocks) == 0 {
		return nil, errors.New(`no PEM block found; it must be UTF-8 text with a "-----BEGIN" line`)
	}
	return blocks, nil
}

func read(path string) ([]*pem.Block, error) {
	if path == "" {
		return nil, errors.New("is required")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	blocks, err := Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%q: %w", path, err)
	}
	return blocks, nil
}

// Certificates returns at least one. It passes over other blocks, such as a
// key kept in the same file.
func Certificates(path string) ([]*x509.Certificate, error) {
	blocks, err := read(path)
	if err != nil {
		return nil, err
	}
	var certificates []*x509.Certificate
	for _, block := range blocks {
		if block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("%q: certificate %d: %w", path, len(certificates)+1, err)
		}
		certificates = append(certificates, certificate)
	}
	if len(certificates) == 0 {
		return nil, fmt.Errorf("%q holds no certificate; its first block is %q", path, blocks[0].Type)
	}
	return certificates, nil
}

// Roots returns the authorities for a client to trust. It passes over those that
// Go cannot parse, as systems' bundles hold a few.
func Roots(path string) (*x509.CertPool, error) {
	blocks, err := read(path)
	if err != nil {
		return nil, err
	}
	roots, found := x509.NewCertPool(), false
	for _, block := range blocks {
		found = roots.AppendCertsFromPEM(pem.EncodeToMemory(block)) || found
	}
	if !found {
		return nil, fmt.Errorf("%q holds no certificate; its first block is %q", path, blocks[0].Type)
	}
	return roots, nil
}
