package jwt

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/weirmq/weir/sdk"
)

var algorithms = []string{"HS256", "HS384", "HS512", "RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"}

const fewestRSABits = 2048

// key checks signatures. Only one from a JWKS has an ID or its own algorithm.
type key struct {
	id, algorithm string
	value         any
}

// suits ties each algorithm to one kind of key, so that a token cannot have a
// public key taken for an HMAC secret.
func (k key) suits(algorithm string) bool {
	if k.algorithm != "" && k.algorithm != algorithm {
		return false
	}
	switch value := k.value.(type) {
	case []byte:
		return strings.HasPrefix(algorithm, "HS")
	case *rsa.PublicKey:
		return strings.HasPrefix(algorithm, "RS") || strings.HasPrefix(algorithm, "PS")
	case *ecdsa.PublicKey:
		return algorithm == fmt.Sprint("ES", min(value.Params().BitSize, 512))
	case ed25519.PublicKey:
		return algorithm == "EdDSA"
	}
	return false
}

func (k key) check() error {
	if value, ok := k.value.(*rsa.PublicKey); ok && value.N.BitLen() < fewestRSABits {
		return fmt.Errorf("an RSA key has %d bits, and needs %d", value.N.BitLen(), fewestRSABits)
	}
	if !slices.ContainsFunc(algorithms, k.suits) {
		return errors.New("a key is not for signing with RSA, ECDSA or Ed25519")
	}
	return nil
}

// candidates returns the keys that may have signed a token with this header.
func candidates(keys []key, algorithm, id string) (found []key) {
	for _, k := range keys {
		if k.suits(algorithm) && (id == "" || k.id == "" || k.id == id) {
			found = append(found, k)
		}
	}
	return found
}

// fixedKeys reads the keys that the configuration holds or names.
func (c *config) fixedKeys(files map[string][]byte) (keys []key, err error) {
	for _, text := range c.Secret {
		secret, err := c.parseSecret(text)
		if err != nil {
			return nil, fmt.Errorf("config.secret: %w", err)
		}
		keys = append(keys, secret...)
	}
	secrets, err := readKeys(files, c.SecretFile, c.parseSecret)
	if err != nil {
		return nil, fmt.Errorf("config.secret_file: %w", err)
	}
	public, err := readKeys(files, c.KeyFile, parsePublic)
	if err != nil {
		return nil, fmt.Errorf("config.key_file: %w", err)
	}
	return slices.Concat(keys, secrets, public), nil
}

// readKeys parses each named file, and each file in a named folder.
func readKeys(files map[string][]byte, names []string, parse func(text string) ([]key, error)) (keys []key, err error) {
	for _, name := range names {
		before := len(keys)
		for _, file := range slices.Sorted(maps.Keys(files)) {
			if !strings.HasPrefix(path.Clean(file)+"/", path.Clean(name)+"/") {
				continue
			}
			var found []key
			text, err := sdk.DecodeText(files[file])
			if err == nil {
				found, err = parse(tidy(text))
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
			keys = append(keys, found...)
		}
		if len(keys) == before {
			return nil, fmt.Errorf("%s is an empty folder, or is not among the extension's files", name)
		}
	}
	return keys, nil
}

// tidy drops blank lines, comments, and the indentation of a key that was pasted
// from YAML. A file's only line is no comment: a secret may start with any sign.
func tidy(text string) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	if len(lines) == 1 {
		return lines[0]
	}
	var kept []string
	for _, line := range lines {
		// A line of base64 may start with two slashes, but has no space.
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' && !strings.HasPrefix(line, "// ") {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "\n")
}

func (c *config) parseSecret(text string) ([]key, error) {
	secret := []byte(text)
	var err error
	if c.SecretEncoding == "base64" {
		secret, err = decodeBase64(text)
	}
	switch {
	case strings.Contains(text, "-----BEGIN"):
		return nil, errors.New("is PEM, and whoever has a public key could sign with it as a secret; use key_file")
	case err != nil:
		return nil, errors.New("is not base64")
	case len(secret) == 0:
		return nil, errors.New("is empty")
	}
	return []key{{value: secret}}, nil
}

// decodeBase64 takes either alphabet, padded or not, as issuers write them all.
func decodeBase64(text string) ([]byte, error) {
	return base64.RawURLEncoding.DecodeString(strings.NewReplacer("+", "-", "/", "_", "=", "").Replace(text))
}

// parsePublic reads a JWKS, or PEM public keys and certificates.
func parsePublic(text string) (keys []key, err error) {
	if strings.HasPrefix(text, "{") {
		return parseJWKS([]byte(text))
	}
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		var k key
		if k.value, err = parseBlock(block); err == nil {
			err = k.check()
		}
		if err != nil {
			return nil, fmt.Errorf("block %d: %w", len(keys)+1, err)
		}
		keys = append(keys, k)
	}
	if len(keys) != strings.Count(text, "-----BEGIN") {
		return nil, errors.New("a PEM block is damaged or cut off")
	}
	if len(keys) == 0 {
		return nil, errors.New("holds no PEM public key, certificate or JWKS")
	}
	return keys, nil
}

func parseBlock(block *pem.Block) (any, error) {
	switch block.Type {
	case "PUBLIC KEY":
		return x509.ParsePKIXPublicKey(block.Bytes)
	case "RSA PUBLIC KEY":
		return x509.ParsePKCS1PublicKey(block.Bytes)
	case "CERTIFICATE":
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, err
		}
		return certificate.PublicKey, nil
	}
	return nil, fmt.Errorf("%.40q is not a public key; get one from a private key with `openssl pkey -pubout`", block.Type)
}
