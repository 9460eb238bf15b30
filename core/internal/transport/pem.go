package transport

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
	pemBegin      = []byte("-----BEGIN")
)

// decodePEM is stricter than pem.Decode, which skips a damaged block in silence
// and would so accept a half-written bundle.
func decodePEM(data []byte) ([]*pem.Block, error) {
	// Files that were joined with cat may have a mark each.
	rest := bytes.ReplaceAll(data, byteOrderMark, nil)
	begun := bytes.Count(rest, pemBegin)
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

func readPEM(path string) ([]*pem.Block, error) {
	if path == "" {
		return nil, errors.New("is required")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	blocks, err := decodePEM(data)
	if err != nil {
		return nil, fmt.Errorf("%q: %w", path, err)
	}
	return blocks, nil
}

// readCertificates returns at least one. It passes over other blocks, such as a
// key kept in the same file.
func readCertificates(path string) ([]*x509.Certificate, error) {
	blocks, err := readPEM(path)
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
