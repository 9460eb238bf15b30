package policy

import (
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/weirmq/weir/internal/pemfile"
	"github.com/weirmq/weir/sdk"
)

// Question has the shape of a policy's input. What it leaves out is empty.
type Question map[string]any

// ReadQuestion reads one from a JSON file.
func ReadQuestion(file string) (Question, error) {
	text, err := readText(file)
	if err != nil {
		return nil, err
	}
	q, err := ParseObject(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return q, nil
}

// ParseObject reads a JSON object, and keeps its numbers exact.
func ParseObject(text string) (object map[string]any, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&object); err != nil {
		return nil, fmt.Errorf("not a JSON object: %w", err)
	}
	if object == nil || !json.Valid([]byte(text)) {
		return nil, errors.New("not one JSON object")
	}
	return object, nil
}

// Within returns the object under a key, which it adds if need be.
func (q Question) Within(key string) Question {
	object, ok := q[key].(map[string]any)
	if !ok {
		object = map[string]any{}
		q[key] = object
	}
	return object
}

// ReadCertificate describes a PEM file's first certificate as a policy sees it,
// with the others as its issuers. It verifies nothing.
func ReadCertificate(file string) (map[string]any, error) {
	text, err := readText(file)
	if err != nil {
		return nil, err
	}
	blocks, err := pemfile.Decode([]byte(text))
	if err != nil && pemfile.Holds([]byte(text)) {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	var chain []map[string]any
	for _, block := range blocks {
		if block.Type != "CERTIFICATE" {
			continue
		}
		cert, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		chain = append(chain, map[string]any{
			"cn":          cert.Subject.CommonName,
			"sans":        slices.Concat(cert.DNSNames, cert.EmailAddresses, texts(cert.IPAddresses), texts(cert.URIs)),
			"fingerprint": fmt.Sprintf("%x", sha256.Sum256(cert.Raw)),
		})
	}
	if len(chain) == 0 {
		return nil, fmt.Errorf("%s has no PEM certificate", file)
	}
	chain[0]["issuers"] = chain[1:]
	return chain[0], nil
}

func texts[T fmt.Stringer](values []T) (all []string) {
	for _, value := range values {
		all = append(all, value.String())
	}
	return all
}

func readText(file string) (string, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return "", err
	}
	text, err := sdk.DecodeText(content)
	if err != nil {
		return "", fmt.Errorf("%s: %w", file, err)
	}
	return text, nil
}
