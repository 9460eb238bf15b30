package authtest

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	jose "github.com/golang-jwt/jwt/v5"

	"github.com/weirmq/weir/internal/testrig/bubble"
	"github.com/weirmq/weir/plugins/jwt"
	"github.com/weirmq/weir/sdk"
)

const tokenSecret = hidden + "-0123456789abcdef0123456789abcdef"

var base64URL = base64.RawURLEncoding.EncodeToString

// sign takes the claims as text, so that a test decides how numbers are spelt.
func sign(algorithm, id string, key any, claims string) string {
	signed := base64URL(fmt.Appendf(nil, `{"alg":%q,"kid":%q}`, algorithm, id)) + "." + base64URL([]byte(claims))
	signature, err := jose.GetSigningMethod(algorithm).Sign(signed, key)
	if err != nil {
		panic(err)
	}
	return signed + "." + base64URL(signature)
}

func token(claims string) string { return sign("HS256", "", []byte(tokenSecret), claims) }

func bearer(claims string) *sdk.AuthenticateRequest { return login("c1", "anyone", token(claims)) }

func startJWT(t *testing.T, construct constructor, more string) subject {
	t.Helper()
	return start(t, construct, nil, `{"secret":"`+tokenSecret+`"`+more+`}`, nil)
}

func TestJWTWithASecretAlone(t *testing.T) {
	inBoth(t, "jwt", jwt.New, func(t *testing.T, construct constructor) {
		s := startJWT(t, construct, "")
		const claims = `{"sub":"pump","serial":12345678901234567890}`
		equal(t, "claims", s.expect(bearer(claims), allow, "").Grant.GetClaims(), claims)
		s.expectGrant(login("c1", "", "Bearer "+token(claims)+"\r\n"), &sdk.Grant{Identity: "pump"})
		s.expectGrant(bearer(`{"sub":12345678901234567890}`), &sdk.Grant{Identity: "12345678901234567890"})
		s.expectGrant(bearer(`{"sub":"a","exp":4102444800.25}`), &sdk.Grant{Identity: "a", ExpiresUnixMs: 4102444800250})
		s.expectGrant(bearer(`{"sub":"a","exp":4.1e9,"iat":4e9}`), &sdk.Grant{Identity: "a", ExpiresUnixMs: 4100000000000})
		s.expectGrant(bearer(`{"sub":"a","exp":1e30}`), &sdk.Grant{Identity: "a", ExpiresUnixMs: 9e12})
		s.expectGrant(login("c1", "admin", token(`{}`)), &sdk.Grant{Identity: "jwt/anonymous"})

		for claims, words := range map[string]string{
			`{"exp":1000.5}`: "expired at 1970", `{"exp":0}`: "expired", `{"exp":-1}`: "expired", `{"exp":"soon"}`: "not a number",
			`{"exp":null}`: "not a number", `{"nbf":4102444800}`: "not valid before 2100", `null`: "not a JSON object",
			`{}{}`: "not a JSON object", `[1]`: "malformed",
		} {
			s.expect(bearer(claims), deny, words)
		}
		good := strings.Split(token(`{"sub":"a"}`), ".")
		for password, words := range map[string]string{
			sign("HS256", "", []byte("another"), `{}`):                        "signature is wrong",
			good[0] + "." + base64URL([]byte(`{"sub":"b"}`)) + "." + good[2]:  "signature is wrong",
			good[0] + "." + good[1] + ".":                                     "signature is wrong",
			sign("none", "", jose.UnsafeAllowNoneSignatureType, `{}`):         "algorithm is not one of",
			base64URL([]byte(`{"alg":"XS1"}`)) + ".e30.":                      "algorithm is not one of",
			base64URL([]byte(`{"alg":"HS256","crit":["b64"]}`)) + ".e30.AAAA": "critical",
		} {
			s.expect(login("c1", "a", password), deny, words)
		}
		for _, password := range []string{"", hidden, "correct.horse.battery"} {
			s.expect(login("c1", "a", password), next, "not a JWT")
		}
	})
}

func TestJWTIsRenewedByItsAuthenticationMethod(t *testing.T) {
	inBoth(t, "jwt", jwt.New, func(t *testing.T, construct constructor) {
		s := startJWT(t, construct, "")
		r := bearer(`{"sub":"a","exp":4000000000}`)
		r.AuthMethod = "JWT"
		s.expectGrant(r, &sdk.Grant{Identity: "a", ExpiresUnixMs: 4000000000000})
		r.Reauthentication = true
		s.expect(r, deny, "malformed") // the password from CONNECT renews nothing
		r.AuthData = []byte(token(`{"sub":"a","exp":4100000000}`))
		s.expectGrant(r, &sdk.Grant{Identity: "a", ExpiresUnixMs: 4100000000000})
		r.AuthMethod = "SCRAM-SHA-256"
		s.expect(r, next, "")
	})
}

func TestJWTIssuerAudienceAndRequiredClaims(t *testing.T) {
	inBoth(t, "jwt", jwt.New, func(t *testing.T, construct constructor) {
		s := startJWT(t, construct, `,"issuer":"fleet","audience":["weir","mqtt"],"algorithms":"HS256",
			"required_claims":{"sub":"{client_id}","level":[3,4],"scope":"publish","https://example.com/site.name":"*"}`)
		const good = `{"iss":"fleet","aud":["web","mqtt"],"sub":"c1","level":3,"scope":"openid publish","https://example.com/site":{"name":"north"}}`
		with := func(old, replacement string) *sdk.AuthenticateRequest {
			return bearer(strings.Replace(good, old, replacement, 1))
		}
		s.expect(bearer(good), allow, "")
		s.expect(with(`["web","mqtt"]`, `"weir"`), allow, "")
		s.expect(with(`"fleet"`, `"other"`), next, `issuer is "other"`)
		s.expect(with(`"iss"`, `"x"`), next, "issuer")
		s.expect(with(`"mqtt"`, `"mail"`), deny, `audience "web,mail"`)
		s.expect(with(`"aud"`, `"x"`), deny, "audience")
		s.expect(with(`"c1"`, `"c2"`), deny, `claim "sub"`)
		s.expect(with(`3`, `5`), deny, `claim "level"`)
		s.expect(with(`publish`, `publisher`), deny, `claim "scope"`)
		s.expect(with(`"name"`, `"x"`), deny, "site.name")
		s.expect(login("*", "", token(good)), deny, `claim "sub"`)
		s.expect(login("c1", "", sign("HS512", "", []byte(tokenSecret), good)), deny, "algorithm is not one of HS256")
	})
}

func TestJWTClaimsBecomeTheGrant(t *testing.T) {
	inBoth(t, "jwt", jwt.New, func(t *testing.T, construct constructor) {
		s := startJWT(t, construct, `,"grant":{"attributes":{"sites":"{claims.sites}"},"limits":{"messages_per_second":5,"messages_out_per_second":6},
				"publish":{"deny":"admin/#"},"subscribe":["sites/{claims.sites}/{identity}/#"]},
			"rules":[{"claims":{"realm.roles":"backend"},"grant":{"type":"application","subscribe":"#"}}],
			"grant_claims":{"publish":"acl.pub","type":"kind","limits":"limits"}`)
		limits, nothing := &sdk.RateLimits{MessagesPerSecond: 5, MessagesOutPerSecond: 6}, &sdk.TopicRules{Deny: []string{"admin/#"}}
		s.expectGrant(bearer(`{"sub":"a","sites":["n",7],"kind":"DEVICE","acl":{"pub":["out/{client_id}/#"]},"limits":{"bytes_per_second":9,"bytes_out_per_second":8}}`), &sdk.Grant{
			Identity: "a", Type: sdk.ClientType_DEVICE, Attributes: map[string]string{"sites": "n,7"},
			Publish:   &sdk.TopicRules{Allow: []string{"out/c1/#"}, Deny: nothing.Deny},
			Subscribe: allowing("sites/n/a/#", "sites/7/a/#"), Limits: &sdk.RateLimits{MessagesPerSecond: 5, BytesPerSecond: 9, MessagesOutPerSecond: 6, BytesOutPerSecond: 8},
		})
		s.expectGrant(bearer(`{"sub":"a"}`), &sdk.Grant{Identity: "a", Publish: nothing, Subscribe: allowing(), Limits: limits})
		s.expectGrant(bearer(`{"sub":"a","realm":{"roles":["x","backend"]}}`),
			&sdk.Grant{Identity: "a", Type: sdk.ClientType_APPLICATION, Publish: nothing, Subscribe: allowing("#"), Limits: limits})
		for _, wide := range []string{"+", "#", "n/x", "$SYS"} {
			s.expect(bearer(`{"sub":"a","sites":["n","`+wide+`"]}`), deny, "claims.sites is not one topic level")
			s.expect(bearer(`{"sub":"`+wide+`","sites":"n"}`), deny, "identity is not one topic level")
			s.expect(login(wide, "", token(`{"sub":"a","acl":{"pub":"out/{client_id}"}}`)), deny, "client_id is not one topic level")
		}
		s.expect(bearer(`{"sub":"a","kind":"robot"}`), deny, "neither device nor application")
		s.expect(bearer(`{"sub":"a","acl":{"pub":"a/#/b"}}`), deny, "not a topic filter")
		s.expect(bearer(`{"sub":"a","acl":{"pub":{"alow":"a"}}}`), deny, `unknown key "alow"`)
		s.expect(bearer(`{"sub":"a","sites":[`+strings.Repeat("1,", 1000)+`1]}`), deny, "more than 1000 ways")
	})
}

func TestJWTLeewayStretchesBothEnds(t *testing.T) {
	bubble.Test(t, func(t *testing.T) {
		s, now := startJWT(t, jwt.New, `,"leeway":"30s"`), time.Now().Unix()
		r := bearer(fmt.Sprintf(`{"sub":"a","nbf":%d,"exp":%d.5}`, now+31, now+60))
		s.expect(r, deny, "not valid before")
		time.Sleep(time.Second)
		s.expectGrant(r, &sdk.Grant{Identity: "a", ExpiresUnixMs: now*1000 + 90_500})
		time.Sleep(89499 * time.Millisecond)
		s.expect(r, allow, "")
		time.Sleep(time.Millisecond)
		s.expect(r, deny, "expired")
	})
}

func TestJWTConfigurationMistakes(t *testing.T) {
	const secret = `{"secret":"` + hidden + `",`
	inBoth(t, "jwt", jwt.New, func(t *testing.T, construct constructor) {
		expectMistakes(t, construct, nil, map[string]string{`{}`: "there is no key", secret + `"audiance":"a"}`: `unknown key "audiance"`})
	})
	public := publicPEM(t, signers()["RS256"])
	given := files{"cut": public + public[:100], "private": "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n", "text": hidden, "public": public}
	expectMistakes(t, jwt.New, given, map[string]string{
		`{"secret":""}`: "config.secret: is empty", `{"secret":"","issuer":"https://id.test"}`: "config.secret: is empty",
		`{"issuer":"fleet"}`:                                      "config.issuer: must be a URL",
		`{"jwks_url":"id.test/` + hidden + `"}`:                   "config.jwks_url: must be a URL",
		`{"secret_file":"public"}`:                                "use key_file",
		`{"key_file":"cut"}`:                                      "cut: a PEM block is damaged",
		`{"key_file":"private"}`:                                  "openssl pkey -pubout",
		`{"key_file":"text"}`:                                     "text: holds no PEM",
		`{"key_file":"absent"}`:                                   "not among the extension's files",
		secret + `"algorithms":["none"]}`:                         `"none" is not one of`,
		secret + `"algorithms":["RS256"]}`:                        "no configured key suits",
		secret + `"audience":""}`:                                 "config.audience: is empty",
		secret + `"jwks_max_age":"1m"}`:                           "at least twice",
		secret + `"required_claims":{"sub":"{id}"}}`:              `config.required_claims.sub: "{id}"`,
		secret + `"rules":[{"grant":{"publish":"a/{cn}"}}]}`:      `config.rules[0].grant.publish: "a/{cn}"`,
		`{"secret":"` + hidden + `!","secret_encoding":"base64"}`: "is not base64",
	})
	if log := start(t, jwt.New, nil, `{"secret":"`+hidden+`"}`, nil).host.Log(); !strings.Contains(log, "shorter than 32 bytes") || strings.Contains(log, hidden) {
		t.Errorf("a short secret logs %q", log)
	}
}

func BenchmarkJWTWithASecret(b *testing.B) {
	extension, r := jwt.New(), bearer(`{"sub":"pump","exp":4102444800}`)
	if _, err := extension.Init(b.Context(), nil, &sdk.InitRequest{Config: `{"secret":"` + tokenSecret + `"}`}); err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		if response, _ := extension.(sdk.Authenticator).Authenticate(b.Context(), r); response.Decision != allow {
			b.Fatal(response.Reason)
		}
	}
}
