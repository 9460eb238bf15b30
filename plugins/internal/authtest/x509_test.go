package authtest

import (
	"crypto/rand"
	stdx509 "crypto/x509"
	"crypto/x509/pkix"
	"math/big"
	"net/url"
	"strings"
	"testing"

	"github.com/weirmq/weir/plugins/x509"
	"github.com/weirmq/weir/sdk"
)

var rootPrint, leafPrint = strings.Repeat("ab", 32), strings.Repeat("cd", 32)

// presenting is a client whose certificate leads to the root through an intermediate.
func presenting(id, cn string, sans ...string) *sdk.AuthenticateRequest {
	r := login(id, "admin", "")
	r.Client.Cert = &sdk.Certificate{Cn: cn, Sans: sans, Fingerprint: leafPrint, Issuers: []*sdk.Certificate{
		{Cn: "Factory 2", Sans: []string{"factory.test"}}, {Cn: "Root", Fingerprint: rootPrint},
	}}
	return r
}

func TestX509WithoutConfiguration(t *testing.T) {
	inBoth(t, "x509", x509.New, func(t *testing.T, construct constructor) {
		s := start(t, construct, nil, "{}", nil)
		s.expectGrant(presenting("c1", "pump", "a.test"), &sdk.Grant{Identity: "pump"})
		s.expectGrant(presenting("c1", "", "a.test", "b.test"), &sdk.Grant{Identity: "a.test"})
		s.expectGrant(presenting("c1", ""), &sdk.Grant{Identity: leafPrint})
		s.expect(login("c1", "pump", hidden), next, "no certificate")
		r := presenting("c1", "pump")
		r.AuthMethod = "JWT"
		s.expect(r, next, "")
	})
}

func TestX509FirstMatchingRuleDecides(t *testing.T) {
	inBoth(t, "x509", x509.New, func(t *testing.T, construct constructor) {
		s := start(t, construct, nil, `{"grant":{"publish":"out/{identity}"},"rules":[
			{"cn":["pump-13","pump-14"],"deny":true},
			{"cn":"pump-*","issuer":{"fingerprint":"sha256 Fingerprint=`+strings.Repeat("AB:", 31)+`AB"}},
			{"cn":"\\*.star"},
			{"cn":"ab*ba*ab"},
			{"cn":"split","issuer":{"cn":"Factory *","fingerprint":"`+rootPrint+`"}},
			{"cn":"pinned","fingerprint":"`+leafPrint+`"},
			{"san":"*.backend.test","issuer":{"san":"factory.test"},"grant":{"identity":"{san}","type":"application"}}]}`, nil)
		for _, cn := range []string{"pump-7", "pump-", "*.star", "abbaab", "pinned"} {
			s.expectGrant(presenting("c1", cn), &sdk.Grant{Identity: cn, Publish: allowing("out/" + cn)})
		}
		s.expectGrant(presenting("c1", "x", "other.test", "a.backend.test"),
			&sdk.Grant{Identity: "a.backend.test", Type: sdk.ClientType_APPLICATION, Publish: allowing("out/a.backend.test")})
		// An issuer's conditions must be met by one certificate, and the leaf's by the leaf.
		for _, cn := range []string{"my-pump-7", "Pump-7", "a.star", "abab", "split", "pinned2", "Root"} {
			s.expect(presenting("c1", cn, "a.backend.test.evil"), next, "no rule matches")
		}
		foreign, reissued, revoked := presenting("c1", "pump-7"), presenting("c1", "pinned"), presenting("c1", "pump-14")
		foreign.Client.Cert.Issuers[1].Fingerprint, reissued.Client.Cert.Fingerprint, revoked.AuthMethod = leafPrint, rootPrint, "JWT"
		s.expect(foreign, next, "no rule matches")
		s.expect(reissued, next, "no rule matches")
		s.expect(revoked, deny, "rules[0] denies")
		for _, cn := range []string{"pump-+", "pump-#", "pump-1/x"} {
			s.expect(presenting("c1", cn), deny, "not one topic level")
		}
	})
}

func TestX509IdentityMustEqualTheClientID(t *testing.T) {
	template := &stdx509.Certificate{
		SerialNumber: big.NewInt(0xbeef), Subject: pkix.Name{Organization: []string{"acme"}, OrganizationalUnit: []string{"a", "b"}},
		DNSNames: []string{"pump.test"}, URIs: []*url.URL{{Scheme: "urn", Opaque: "pump:7"}},
	}
	key := signers()["EdDSA"]
	der := must(stdx509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	inBoth(t, "x509", x509.New, func(t *testing.T, construct constructor) {
		s := start(t, construct, nil, `{"match_client_id":true,"grant":{"identity":"{san.uri}","subscribe":"{subject.o}/{subject.ou}/#",
			"attributes":{"serial":"{serial}","host":"{san.dns}","mail":"{san.email}"}}}`, nil)
		r := presenting("urn:pump:7", "x")
		s.expect(r, deny, `nothing to fill "{san.uri}"`)
		r.Client.Cert.Der = der
		s.expectGrant(r, &sdk.Grant{
			Identity: "urn:pump:7", Subscribe: allowing("acme/a/#", "acme/b/#"), Attributes: map[string]string{"serial": "beef", "host": "pump.test"},
		})
		r.Client.Id = "urn:pump:8"
		equal(t, "refusal", s.expect(r, deny, `must be "urn:pump:7"`).Refusal, sdk.Refusal_BAD_CLIENT_ID)
	})
}

func TestX509ConfigurationMistakes(t *testing.T) {
	inBoth(t, "x509", x509.New, func(t *testing.T, construct constructor) {
		expectMistakes(t, construct, nil, map[string]string{`{"rules":[{"issuer":{"fingerprint":"ab:cd"}}]}`: "config.rules[0].issuer.fingerprint"})
	})
	expectMistakes(t, x509.New, nil, map[string]string{
		`{"rules":[{"cn":""}]}`: "config.rules[0]: cn[0]: is empty", `{"rules":[{"issuer":{}}]}`: "needs cn, san or fingerprint",
		`{"rules":[{"name":"a"}]}`: `unknown key "name"`, `{"grant":{"identity":"{claims.sub}"}}`: "is not a placeholder here",
		// A condition that was left blank must not match everyone.
		`{"rules":[{"cn":null}]}`: "config.rules[0]: cn: is empty", `{"rules":[{"issuer":{"cn":"a","san":null}}]}`: "issuer.san: is empty",
	})
}
