package authtest

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/testrig/bubble"
	"github.com/weirmq/weir/internal/testrig/certs"
	"github.com/weirmq/weir/plugins/jwt"
	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// signers has a key for each algorithm.
var signers = sync.OnceValue(func() map[string]crypto.Signer {
	large := must(rsa.GenerateKey(rand.Reader, 2048))
	return map[string]crypto.Signer{
		"RS256": large, "PS512": large, "EdDSA": ed25519.NewKeyFromSeed([]byte(tokenSecret[:32])),
		"ES256": must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), "ES512": must(ecdsa.GenerateKey(elliptic.P521(), rand.Reader)),
	}
})

func signedBy(algorithm, id string) *sdk.AuthenticateRequest {
	return login("c1", "", sign(algorithm, id, signers()[algorithm], `{"iss":"https://id.test/","sub":"a"}`))
}

func publicPEM(t testing.TB, key crypto.Signer) string {
	t.Helper()
	der, err := x509.MarshalPKIXPublicKey(key.Public())
	check(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
}

// keySet lists the algorithms' keys, each under the algorithm's name as its ID, among some that are of no use.
func keySet(algorithms ...string) string {
	keys := []string{`{"kty":"oct","k":"` + base64URL([]byte(tokenSecret)) + `"}`, `{"kty":"AKP"}`, `{"kty":7}`}
	for _, name := range algorithms {
		var fields string
		switch key := signers()[name].Public().(type) {
		case *rsa.PublicKey:
			fields = fmt.Sprintf(`"kty":"RSA","e":"AQAB","n":%q`, base64URL(key.N.Bytes()))
		case *ecdsa.PublicKey:
			point := must(key.Bytes())[1:]
			fields = fmt.Sprintf(`"kty":"EC","crv":%q,"x":%q,"y":%q`, key.Params().Name, base64URL(point[:len(point)/2]), base64URL(point[len(point)/2:]))
		case ed25519.PublicKey:
			fields = fmt.Sprintf(`"kty":"OKP","crv":"Ed25519","x":%q`, base64URL(key))
		}
		keys = append(keys, fmt.Sprintf(`{"kid":%q,"alg":%[1]q,%s}`, name, fields), `{"kid":"sealing","use":"enc",`+fields+`}`)
	}
	return `{"keys":[` + strings.Join(keys, ",") + `]}`
}

func TestJWTKeysFromFiles(t *testing.T) {
	inBoth(t, "jwt", jwt.New, func(t *testing.T, construct constructor) {
		certificate, public := certs.NewCA(t, "issuer"), publicPEM(t, signers()["RS256"])
		s := start(t, construct, nil, `{"key_file":["keys/","set.json"]}`, files{
			"keys/two.pem": "# the old key\n" + public + "\n" + publicPEM(t, signers()["ES512"]), "keys/cert.pem": string(certificate.PEM()),
			"set.json": keySet("EdDSA"), "keys.bak": "not in the folder",
		})
		for _, algorithm := range []string{"RS256", "PS512", "ES512", "EdDSA"} {
			s.expect(signedBy(algorithm, algorithm), allow, "")
		}
		s.expect(login("c1", "", sign("ES256", "", certificate.TLS().PrivateKey, `{}`)), allow, "")
		s.expect(signedBy("ES256", ""), deny, "signature is wrong")
		s.expect(login("c1", "", sign("HS256", "", []byte(public), `{}`)), deny, "no key for the token's algorithm HS256")
		s.expect(bearer(`{}`), deny, "no key")
	})
}

func TestJWTFilesReadAlikeHoweverTheyWereSaved(t *testing.T) {
	secret := "# since May\n" + base64.StdEncoding.EncodeToString([]byte(tokenSecret)) + "\n"
	for form, key := range savedForms(publicPEM(t, signers()["ES256"])) {
		t.Run(form, func(t *testing.T) {
			s := start(t, jwt.New, nil, `{"key_file":["key","set"],"secret_file":"secret","secret_encoding":"base64"}`,
				files{"key": key, "set": savedForms("// the issuer's\n" + keySet("EdDSA") + "\n")[form], "secret": savedForms(secret)[form]})
			s.expect(signedBy("ES256", ""), allow, "")
			s.expect(signedBy("EdDSA", ""), allow, "")
			s.expect(bearer(`{}`), allow, "")
		})
	}
}

// issuer is an OpenID provider with its keys on another host. Without keys, it is down.
type issuer struct {
	keys, discovery string
	fetches         int
}

const discovery = `{"issuer":"https://id.test/","jwks_uri":"https://keys.test/set?key=` + hidden + `"}`

func (i *issuer) host() *sdktest.Host {
	return &sdktest.Host{Web: func(_ context.Context, r *sdk.HttpRequest) (*sdk.HttpResponse, error) {
		if r.Url == "https://id.test/.well-known/openid-configuration" {
			return &sdk.HttpResponse{Status: 200, Body: []byte(i.discovery)}, nil
		}
		if i.fetches++; i.keys == "" || !strings.HasPrefix(r.Url, "https://keys.test/set") {
			return nil, errors.New("connection refused")
		}
		return &sdk.HttpResponse{Status: 200, Body: []byte(i.keys)}, nil
	}}
}

const byIssuer = `{"issuer":"https://id.test"}`

func TestJWKSIsFoundRotatedAndKeptThroughAnOutage(t *testing.T) {
	inBoth(t, "jwt", jwt.New, func(t *testing.T, construct constructor) {
		i := &issuer{keys: keySet("RS256", "ES512"), discovery: discovery}
		s := start(t, construct, i.host(), byIssuer, nil)
		equal(t, "health", s.tick(), "")
		s.expect(signedBy("RS256", "RS256"), allow, "")
		s.expect(signedBy("ES512", ""), allow, "")
		equal(t, "health", s.tick(), "")
		equal(t, "fetches", i.fetches, 1)

		i.keys = keySet("ES256", "EdDSA")
		s.expect(signedBy("ES256", "ES256"), allow, "")
		s.expect(signedBy("RS256", "RS256"), deny, `no key for the token's algorithm RS256 and key ID "RS256"`)
		s.expect(signedBy("ES256", "sealing"), deny, "no key")
		equal(t, "check", s.do("check", "{}"), `{"key_ids":["ES256","EdDSA"]}`)
		equal(t, "health", s.tick(), "")

		i.keys = ""
		s.expect(signedBy("EdDSA", "EdDSA"), allow, "")
		s.expectProblem("check", "{}", "connection refused", `http.allow must list "https://keys.test"`)

		cached := must(s.host.List(t.Context(), &sdk.ListRequest{})).Entries[0]
		restarted := i.host()
		must(restarted.Put(t.Context(), &sdk.PutRequest{Space: sdk.Space_REPLICATED, Entry: cached}))
		s = start(t, construct, restarted, byIssuer, nil)
		if problem := s.tick(); !strings.Contains(problem, "the keys from before serve until") || strings.Contains(problem, hidden) {
			t.Errorf("the health is %q", problem)
		}
		s.expect(signedBy("EdDSA", "EdDSA"), allow, "")
		s.expect(signedBy("RS256", "RS256"), unavailable, "connection refused")
	})
}

func TestJWKSThatCannotBeTrustedIsUnavailable(t *testing.T) {
	inBoth(t, "jwt", jwt.New, func(t *testing.T, construct constructor) {
		i := &issuer{}
		s := start(t, construct, i.host(), byIssuer, nil)
		for words, state := range map[string]issuer{
			"not JSON with a jwks_uri": {discovery: "<html>"},
			"set issuer to that":       {discovery: strings.Replace(discovery, "id.test", "other.test", 1)},
			"jwks_uri is not https":    {discovery: strings.Replace(discovery, "https://keys", "http://keys", 1)},
			"is not a JWKS":            {discovery: discovery, keys: `{"error":"busy"}`},
			"has no usable key":        {discovery: discovery, keys: keySet()},
			"an RSA key has 24 bits":   {discovery: discovery, keys: `{"keys":[{"kty":"RSA","e":"AQAB","n":"____"}]}`},
		} {
			*i = state
			s.expectProblem("check", "{}", words)
		}
		s.expect(signedBy("RS256", "RS256"), unavailable, "")
		s.expect(login("c1", "", hidden), next, "")
	})
}

func TestJWKSByTheClock(t *testing.T) {
	signers() // outside the bubble
	bubble.Test(t, func(t *testing.T) {
		i := &issuer{keys: keySet("EdDSA")}
		const config = `{"jwks_url":"https://keys.test/set","jwks_refresh":"1m","jwks_max_age":"1h"}`
		s := start(t, jwt.New, i.host(), config, nil)
		sibling := start(t, jwt.New, s.host, config, nil)
		old, fresh := signedBy("EdDSA", "EdDSA"), signedBy("ES256", "ES256")
		for range 20 {
			s.expect(fresh, deny, "no key")
			sibling.expect(fresh, deny, "no key")
		}
		sibling.expect(old, allow, "")
		equal(t, "fetches for a flood of unknown keys", i.fetches, 1)

		i.keys = keySet("ES256")
		time.Sleep(time.Minute)
		equal(t, "health", s.tick(), "")
		sibling.expect(old, deny, "no key")

		i.keys = ""
		time.Sleep(time.Hour)
		s.tick()
		s.expect(fresh, allow, "")
		time.Sleep(time.Second)
		s.expect(fresh, unavailable, "connection refused")

		i.keys = `{"keys":[]}`
		time.Sleep(10 * time.Second)
		equal(t, "health", s.tick(), "")
		s.expect(fresh, deny, "no key")
	})
}

func TestJWKSIsStillRefreshedAfterTheDateIsSetBack(t *testing.T) {
	i := &issuer{keys: keySet("ES256"), discovery: discovery}
	s := start(t, jwt.New, i.host(), byIssuer, nil)
	s.expect(signedBy("ES256", "ES256"), allow, "")
	bubble.Test(t, func(*testing.T) { // where it is the year 2000
		i.keys = keySet("ES512")
		equal(t, "health", s.tick(), "")
		equal(t, "fetches", i.fetches, 2)
		s.expect(signedBy("ES512", "ES512"), allow, "")
		i.keys = keySet("EdDSA")
		s.expect(signedBy("EdDSA", "EdDSA"), allow, "")
	})
}
