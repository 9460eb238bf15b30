package authtest

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/fuzzing"
	httpauth "github.com/weirmq/weir/plugins/http"
	"github.com/weirmq/weir/plugins/internal/credential"
	"github.com/weirmq/weir/plugins/internal/grant"
	"github.com/weirmq/weir/plugins/internal/password"
	"github.com/weirmq/weir/plugins/jwt"
	"github.com/weirmq/weir/plugins/scram"
	"github.com/weirmq/weir/plugins/x509"
	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

// A hash that passes can be kept in a password file.
func FuzzHash(f *testing.F) {
	for _, hash := range []string{pbkdf2Hash, saltedHash, bcryptHash, argonHash, prefixedHash, scramHash()} {
		f.Add(hash)
	}
	f.Fuzz(func(t *testing.T, hash string) {
		if _, err := password.Parse(hash); err != nil || strings.HasPrefix(hash, "$salted-") { // its salt is any text
			return
		}
		file, err := credential.ParseFile([]byte("ann:" + hash))
		if err != nil || file.All()[0].Hash != hash {
			t.Errorf("in a file it gives %v", err)
		}
	})
}

func TestAHashWithStrayCharactersIsDamaged(t *testing.T) {
	for _, hash := range []string{
		bcryptHash[:59] + "!", strings.Replace(pbkdf2Hash, "P1f", "P\n1f", 1), strings.Replace(argonHash, "p=1", "p=1,data=x", 1),
	} {
		if _, err := password.Parse(hash); err == nil {
			t.Errorf("%q passes", hash)
		}
	}
}

// Writing a file's credentials back changes none of them.
func FuzzPasswordFile(f *testing.F) {
	f.Add([]byte("# users\r\nann:" + bcryptHash + " # she\n:" + bcryptHash + `:{"client_id":"#","grant":{"publish":{"deny":"a/#"},"subscribe":null}}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		file, err := credential.ParseFile(content)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "line ") {
				t.Errorf("no line is named in: %v", err)
			}
			return
		}
		want := asJSON(file.All())
		for _, c := range file.All() {
			_ = file.Put(*c) // it refuses a few names that it can read
		}
		equal(t, "the credentials", asJSON(must(credential.ParseFile(file.Bytes())).All()), want)
	})
}

// No client widens a grant by its own name.
func FuzzGrant(f *testing.F) {
	f.Add([]byte(`{"identity": "{{{username}", "attributes": {"a": "{listener}"}, "publish": ["a/{client_id}/+", "{identity}/#"], "subscribe": {"deny": "{username}"}}`), "a/#")
	f.Fuzz(func(t *testing.T, data []byte, name string) {
		var terms grant.Terms
		if terms.UnmarshalJSON(data) != nil || terms.Check(nil) != nil {
			return
		}
		shape := func(name string) (string, error) {
			g, err := terms.For(&sdk.Client{Id: name, Username: name, Listener: name}, name, nil)
			filters := slices.Concat(g.GetPublish().GetAllow(), g.GetPublish().GetDeny(), g.GetSubscribe().GetAllow(), g.GetSubscribe().GetDeny())
			for _, filter := range filters {
				if !codec.ValidFilter(filter) {
					t.Errorf("%q is granted %q", name, filter)
				}
			}
			return strings.Map(func(r rune) rune {
				if strings.ContainsRune("/+#", r) {
					return r
				}
				return -1
			}, strings.Join(filters, "")), err
		}
		want, unfit := shape("x")
		if got, err := shape(name); err == nil && unfit == nil && name != "" && got != want {
			t.Errorf("its filters have the shape %q, want %q", got, want)
		}
	})
}

func TestATemplateTakesTimeByItsLength(t *testing.T) {
	template := strings.Repeat("{{", 20_000)
	fuzzing.Frugal(t, len(template), func() { equal(t, "its length", len(must(grant.ClientFacts(nil, nil).Expand(template))[0]), 20_000) })
}

func authenticate(t *testing.T, e sdk.Extension, r *sdk.AuthenticateRequest) *sdk.AuthenticateResponse {
	t.Helper()
	response, err := e.(sdk.Authenticator).Authenticate(t.Context(), r)
	check(t, err)
	return response
}

// Whoever lacks the password gets no further than a challenge.
func FuzzSCRAM(f *testing.F) {
	c := converse("SCRAM-SHA-256", "alice", "a guess")
	f.Add(c.request.AuthData, []byte("c=biws,r=NONCE,p="+base64.StdEncoding.EncodeToString(make([]byte, 32))))
	f.Add([]byte("y,a=b=2C,n=b=2C,r=x"), []byte("c=eSws,r=NONCE,x=y,p=AA=="))
	f.Fuzz(func(t *testing.T, first, final []byte) {
		s, r := startWithFile(t, scram.New, "alice:"+scramHash(), ""), c.request.CloneVT()
		r.AuthData = first
		response := authenticate(t, s.Extension, r)
		if response.Decision == challenge {
			nonce, _, _ := bytes.Cut(bytes.TrimPrefix(response.AuthData, []byte("r=")), []byte(","))
			r.AuthData, r.State, r.Step = bytes.ReplaceAll(final, []byte("NONCE"), nonce), response.State, 1
			response = authenticate(t, s.Extension, r)
		}
		if response.Decision != deny && len(first) > 0 || response.Decision == allow {
			t.Errorf("got %v %q", response.Decision, response.Reason)
		}
	})
}

// A token is judged alike whether or not its header is known from the one before,
// and no edit of it passes.
func FuzzToken(f *testing.F) {
	f.Add(`{"sub": "a", "exp": 9e9, "nbf": 1.5, "acl": {"pub": ["a/{claims.sub}/#"]}, "scope": "x y"}`, uint8(40), ".")
	f.Fuzz(func(t *testing.T, claims string, at uint8, insert string) {
		s, signed := startJWT(t, jwt.New, `,"grant_claims":{"publish":"acl.pub"}`), token(claims)
		cold := authenticate(t, s.Extension, login("c1", "", signed))
		authenticate(t, s.Extension, bearer("{}"))
		if warm := authenticate(t, s.Extension, login("c1", "", signed)); warm.Decision != cold.Decision || asJSON(warm.Grant) != asJSON(cold.Grant) {
			t.Errorf("first it gives %s, and then %s", asJSON(cold), asJSON(warm))
		}
		cut := 1 + int(at)%strings.LastIndexByte(signed, '.')
		if edited := signed[:cut] + insert + "A" + signed[cut:]; authenticate(t, s.Extension, login("c1", "", edited)).Decision == allow {
			t.Errorf("%q passes", edited)
		}
	})
}

// No file of public keys lets in a token that a secret has signed.
func FuzzPublicKeys(f *testing.F) {
	f.Add(keySet("EdDSA", "ES256"))
	f.Add(`{"keys":[{"kty":"RSA","e":"AQAB","n":"` + strings.Repeat("_", 344) + `"}]}`)
	f.Add(publicPEM(f, signers()["EdDSA"]))
	f.Fuzz(func(t *testing.T, text string) {
		e := jwt.New()
		if _, err := new(sdktest.Host).Init(t.Context(), e, `{"key_file":"keys"}`, files{"keys": text}); err != nil {
			return
		}
		forged := []string{sign("HS256", "", []byte(text), "{}")}
		for algorithm, size := range map[string]int{"RS256": 258, "ES256": 64} {
			forged = append(forged, base64URL([]byte(`{"alg":"`+algorithm+`"}`))+".e30."+base64URL(bytes.Repeat([]byte{1}, size)))
		}
		for _, token := range forged {
			if authenticate(t, e, login("c1", "", token)).Decision == allow {
				t.Errorf("%q passes", token)
			}
		}
	})
}

// A service's JSON lets a client in only if it is an object that does not refuse.
func FuzzServiceReply(f *testing.F) {
	f.Add(`{"result": "allow", "reason": "r", "expires_in": 60, "grant": {"identity": "{", "publish": ["{client_id}/#"]}}`)
	f.Add(`{"ok": false}`)
	f.Fuzz(func(t *testing.T, body string) {
		response := authenticate(t, (&service{200, body}).start(t, httpauth.New, "").Extension, login("c1", "ann", hidden))
		var value any
		if response.Decision != allow || json.Unmarshal([]byte(body), &value) != nil {
			return
		}
		object, _ := value.(map[string]any)
		if _, isList := value.([]any); isList || value == false || object["result"] == "deny" || object["ok"] == false || response.Grant.ExpiresUnixMs < 0 {
			t.Errorf("it gives %s", asJSON(response))
		}
	})
}

func TestHTTPTakesNoListForAYes(t *testing.T) {
	for _, body := range []string{`[]`, `[{"result": "deny"}]`} {
		(&service{200, body}).start(t, httpauth.New, "").expect(login("c1", "ann", hidden), unavailable, "JSON list")
	}
}

func FuzzCertificateRules(f *testing.F) {
	f.Add(`{"cn": "ab*\\*ba", "issuer": {"fingerprint": "sha256 Fingerprint=AB:AB*"}}`, "ab*ba")
	f.Fuzz(func(t *testing.T, rule, name string) {
		e := x509.New()
		if _, err := new(sdktest.Host).Init(t.Context(), e, `{"rules":[`+rule+`]}`, nil); err != nil {
			return
		}
		var written struct{ CN string }
		if json.Unmarshal([]byte(rule), &written) != nil || authenticate(t, e, presenting("c1", name)).Decision != allow || written.CN == "" || !utf8.ValidString(name) {
			return
		}
		pattern := strings.NewReplacer(`\\\*`, `\*`, `\*`, ".*").Replace(regexp.QuoteMeta(written.CN))
		if !strings.Contains(written.CN, `\\`) && !regexp.MustCompile("(?s)^"+pattern+"$").MatchString(name) {
			t.Errorf("%q passes", name)
		}
	})
}

func TestX509RefusesAnEmptyItem(t *testing.T) {
	expectMistakes(t, x509.New, nil, map[string]string{`{"rules":[{"fingerprint":[null]}]}`: "fingerprint[0]: has no value"})
}
