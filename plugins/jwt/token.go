package jwt

import (
	"bytes"
	"encoding/json"
	"strings"
	"sync/atomic"

	jose "github.com/golang-jwt/jwt/v5"
)

// token is a JWT whose signature is yet to be checked.
type token struct {
	*jose.Token
	claims claims
	// signed is what the signature is of, and payload the claims as they were sent.
	signed  string
	payload []byte
}

// reader reads tokens. An issuer gives them all one header, so the last is kept:
// decoding it costs as much as checking an HMAC.
type reader struct {
	parser *jose.Parser
	last   atomic.Pointer[header]
}

type header struct {
	// text has the dot that ends it.
	text   string
	fields map[string]any
	method jose.SigningMethod
}

func newReader() *reader {
	return &reader{parser: jose.NewParser(jose.WithJSONNumber(), jose.WithPaddingAllowed())}
}

// read returns as much as it could read along with an error, which is the library's.
func (r *reader) read(text string) (token, error) {
	if t, ok := r.readWithLastHeader(text); ok {
		return t, nil
	}
	payload := jose.MapClaims{}
	parsed, parts, err := r.parser.ParseUnverified(text, payload)
	t := token{Token: parsed, claims: claims(payload)}
	if err == nil {
		t.signed = parts[0] + "." + parts[1]
		t.payload, _ = r.parser.DecodeSegment(parts[1]) // the parser has done so once
		r.last.Store(&header{parts[0] + ".", parsed.Header, parsed.Method})
	}
	return t, err
}

// readWithLastHeader leaves anything that is amiss for the library to name.
func (r *reader) readWithLastHeader(text string) (t token, ok bool) {
	h := r.last.Load()
	if h == nil || !strings.HasPrefix(text, h.text) || strings.Count(text, ".") != 2 {
		return t, false
	}
	end := strings.LastIndexByte(text, '.')
	payload, badPayload := r.parser.DecodeSegment(text[len(h.text):end])
	signature, badSignature := r.parser.DecodeSegment(text[end+1:])
	t = token{&jose.Token{Header: h.fields, Method: h.method, Signature: signature}, claims{}, text[:end], payload}
	decoder := json.NewDecoder(bytes.NewReader(payload))
	decoder.UseNumber()
	return t, badPayload == nil && badSignature == nil && decoder.Decode(&t.claims) == nil
}
