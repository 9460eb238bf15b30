package jwt

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
)

// mostKeys bounds the signatures that one token without a key ID can cost.
const mostKeys = 100

// webKey is a public JSON Web Key (RFC 7517).
type webKey struct {
	Kty, Kid, Alg, Use string
	Operations         []string `json:"key_ops"`
	Crv, N, E, X, Y    string
}

// parseJWKS skips the keys that it cannot use, as RFC 7517 asks: sets also hold
// keys for encryption, and of newer kinds. An empty set is valid, since that is
// how an issuer withdraws its last key.
func parseJWKS(document []byte) (keys []key, err error) {
	var set struct{ Keys []json.RawMessage }
	if json.Unmarshal(document, &set) != nil || set.Keys == nil {
		return nil, errors.New(`is not a JWKS, which is JSON with a list named "keys"`)
	}
	if len(set.Keys) > mostKeys {
		return nil, fmt.Errorf("has %d keys, and may have %d", len(set.Keys), mostKeys)
	}
	var skipped error
	for _, encoded := range set.Keys {
		if k, err := parseWebKey(encoded); err != nil {
			skipped = err
		} else {
			keys = append(keys, k)
		}
	}
	if len(keys) == 0 && skipped != nil {
		return nil, fmt.Errorf("has no usable key: %w", skipped)
	}
	return keys, nil
}

func parseWebKey(encoded []byte) (k key, err error) {
	var w webKey
	if json.Unmarshal(encoded, &w) != nil {
		return k, errors.New("a key is malformed")
	}
	if cmp.Or(w.Use, "sig") != "sig" || w.Operations != nil && !slices.Contains(w.Operations, "verify") {
		return k, errors.New("a key is not for signatures")
	}
	k = key{id: w.Kid, algorithm: w.Alg}
	if k.value, err = w.public(); err != nil {
		return k, err
	}
	return k, k.check()
}

var curves = map[string]func() elliptic.Curve{"P-256": elliptic.P256, "P-384": elliptic.P384, "P-521": elliptic.P521}

func (w webKey) public() (any, error) {
	first, err1 := decodeBase64(cmp.Or(w.N, w.X))
	second, err2 := decodeBase64(cmp.Or(w.E, w.Y))
	switch {
	case err1 != nil || err2 != nil:
		return nil, errors.New("a key is not base64")
	case w.Kty == "RSA" && len(first) <= 2048 && len(second) <= 4:
		return &rsa.PublicKey{N: new(big.Int).SetBytes(first), E: int(new(big.Int).SetBytes(second).Int64())}, nil
	case w.Kty == "OKP" && w.Crv == "Ed25519" && len(first) == ed25519.PublicKeySize:
		return ed25519.PublicKey(first), nil
	case w.Kty == "EC" && curves[w.Crv] != nil:
		curve := curves[w.Crv]()
		size := (curve.Params().BitSize + 7) / 8
		// Some issuers drop a coordinate's leading zeros.
		pad := func(number []byte) []byte { return append(make([]byte, max(0, size-len(number))), number...) }
		return ecdsa.ParseUncompressedPublicKey(curve, slices.Concat([]byte{4}, pad(first), pad(second)))
	}
	return nil, errors.New("a key is not a public RSA, EC or Ed25519 key")
}
