package pemfile

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"strings"
)

// KeyPair returns a certificate chain with its key. With an error it returns the
// setting to blame: cert_file or key_file.
func KeyPair(certFile, keyFile string) (pair tls.Certificate, setting string, err error) {
	chain, err := Certificates(certFile)
	if err != nil {
		return pair, "cert_file", err
	}
	var chainPEM []byte
	for _, certificate := range chain {
		chainPEM = append(chainPEM, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw})...)
	}
	key, err := readKey(keyFile)
	if err != nil {
		return pair, "key_file", err
	}
	if pair, err = tls.X509KeyPair(chainPEM, pem.EncodeToMemory(key)); err != nil {
		return pair, "key_file", fmt.Errorf("%q is not the key of the first certificate in %q: %w", keyFile, certFile, err)
	}
	return pair, "", nil
}

func readKey(path string) (*pem.Block, error) {
	blocks, err := read(path)
	if err != nil {
		return nil, err
	}
	for _, block := range blocks {
		if strings.HasPrefix(block.Type, "ENCRYPTED") || block.Headers["DEK-Info"] != "" {
			return nil, fmt.Errorf("%q is encrypted; remove the passphrase with openssl pkey", path)
		}
		if strings.HasSuffix(block.Type, "PRIVATE KEY") {
			return block, nil
		}
	}
	return nil, fmt.Errorf("%q holds no private key; its first block is %q", path, blocks[0].Type)
}
