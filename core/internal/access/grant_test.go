package access

import (
	"context"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/certs"
	"github.com/weirmq/weir/sdk"
)

func deviceChain(t *testing.T) []*x509.Certificate {
	root := certs.NewCA(t, "root")
	issuing := root.Intermediate("issuing")
	return []*x509.Certificate{issuing.Leaf("device").X509, issuing.X509, root.X509}
}

func TestIdentityIsSetOrUsernameOrCommonName(t *testing.T) {
	chain := deviceChain(t)
	for _, c := range []struct{ set, username, want string }{{"set", "ann", "set"}, {"", "ann", "ann"}, {"", "", "device"}} {
		r := connecting("closed").as(c.username, "")
		r.Peer.Chain = chain
		if got := ask(t, start(t, chainOf(grants(&sdk.Grant{Identity: c.set}))), r, codec.Success).Grant.Identity; got != c.want {
			t.Errorf("the identity is %q, want %q", got, c.want)
		}
	}
}

func TestAuthenticatorsTypeWinsOverTheGlobs(t *testing.T) {
	for _, c := range []struct {
		id   string
		set  sdk.ClientType
		want bool
	}{{"pump", 0, false}, {"backend-1", 0, true}, {"backend-1", sdk.ClientType_DEVICE, false}, {"pump", sdk.ClientType_APPLICATION, true}} {
		r := connecting("closed")
		r.Connect.ClientID = c.id
		if got := ask(t, start(t, chainOf(grants(&sdk.Grant{Type: c.set}))), r, codec.Success).Grant.Application; got != c.want {
			t.Errorf("%q with %v is an application: %v", c.id, c.set, got)
		}
	}
}

func TestGlobs(t *testing.T) {
	for _, c := range []struct {
		pattern, text string
		want          bool
	}{
		{"a", "a", true},
		{"a", "ab", false},
		{"a", "A", false},
		{"a", "*", false},
		{"*", "", true},
		{"a-*", "a-b/c", true},
		{"a-*", "xa-b", false},
		{"*-a", "b-a-a", true},
		{"a*a", "a", false},
		{"a*b*c", "acbc", true},
		{"a*b*c", "acb", false},
		{"a**b", "ab", true},
		{"a?", "ab", false},
		{"[ab]", "[ab]", true},
		{"a/+", "a/b", false},
	} {
		if got := ParseGlob(c.pattern).Matches(c.text); got != c.want {
			t.Errorf("%q matches %q: %v", c.pattern, c.text, got)
		}
	}
}

func TestCertificateIsSummarized(t *testing.T) {
	var seen *sdk.Certificate
	gate := start(t, chainOf(hook(func(ctx context.Context, q *question) (*answer, error) {
		seen = q.Client.Cert
		return allow(ctx, q)
	})))
	r := connecting("closed")
	r.Peer.Chain = deviceChain(t)
	kept := ask(t, gate, r, codec.Success).Grant.cert
	for _, cert := range []*sdk.Certificate{seen, kept} {
		if cert.Cn != "device" || !slices.Equal(cert.Sans, []string{"localhost", "127.0.0.1", "::1"}) ||
			cert.Fingerprint != fmt.Sprintf("%x", sha256.Sum256(r.Peer.Chain[0].Raw)) ||
			len(cert.Issuers) != 2 || cert.Issuers[0].Cn != "issuing" || cert.Issuers[1].Cn != "root" {
			t.Errorf("the summary is %+v", cert)
		}
	}
	if !slices.Equal(seen.Issuers[1].Der, r.Peer.Chain[2].Raw) || kept.Der != nil {
		t.Error("the DER form belongs in the request, and not in the grant")
	}
}

func TestAnonymousClientsShareAGrant(t *testing.T) {
	gate := start(t, chainOf())
	for id, want := range map[string]*Grant{"pump": anonymousDevice, "backend-1": anonymousApplication} {
		r := connecting("open")
		r.Connect.ClientID = id
		verdict, _ := gate.Immediate(r)
		stored, err := ParseGrant(verdict.Grant.Append(nil))
		if err != nil || verdict.Grant != want || stored != want {
			t.Errorf("%q got %+v, stored as %+v, %v", id, verdict.Grant, stored, err)
		}
	}
}

func fullTerms() *sdk.Grant {
	return &sdk.Grant{
		Identity: "ann", Type: sdk.ClientType_APPLICATION, ExpiresUnixMs: 1_900_000_000_500,
		Attributes: map[string]string{"tenant": "a", "role": "b"},
		Claims:     `{"exp": 1900000000.5, "id": 12345678901234567890, "aud": ["a", "b"]}`,
		Publish:    &sdk.TopicRules{},
		Subscribe:  &sdk.TopicRules{Allow: []string{"#"}, Deny: []string{"secret/#"}},
		Limits:     &sdk.RateLimits{MessagesPerSecond: 10, BytesPerSecond: 1000},
	}
}

func TestStoredGrantKeepsEverything(t *testing.T) {
	terms := fullTerms()
	r := connecting("closed")
	r.Peer.Chain = deviceChain(t)
	grant := ask(t, start(t, chainOf(grants(terms))), r, codec.Success).Grant
	if !reflect.DeepEqual(terms, fullTerms()) {
		t.Error("the extension's answer was changed")
	}
	terms.Subscribe.Deny[0] = "changed later"

	data := grant.Append([]byte("prefix"))[len("prefix"):]
	stored, err := ParseGrant(data)
	clear(data)
	if err != nil || !reflect.DeepEqual(stored, grant) {
		t.Fatalf("stored %+v, read %+v, %v", grant, stored, err)
	}
	if stored.Identity != "ann" || !stored.Application || stored.Expires.UnixMilli() != terms.ExpiresUnixMs ||
		stored.terms.Claims != terms.Claims || stored.terms.Limits.BytesPerSecond != 1000 || stored.terms.Attributes["role"] != "b" ||
		stored.MayPublish([]byte("a")) || stored.MaySubscribe("secret/a") || !stored.MaySubscribe("a") {
		t.Fatalf("read %+v with %+v", stored, stored.terms)
	}
}

func TestStoredGrantTakesNewFieldsButNoDamage(t *testing.T) {
	grant := *granted(t, fullTerms())
	grant.cert = &sdk.Certificate{Cn: "device"}
	data := grant.Append(nil)
	for cut := range data {
		if got, err := ParseGrant(data[:cut]); err == nil {
			t.Errorf("a cut at %d read as %+v", cut, got)
		}
	}
	const field100 = "\xa0\x06\x01"
	if got, err := ParseGrant(append(data, field100...)); err != nil || got.Identity != "ann" {
		t.Errorf("a new field gave %+v, %v", got, err)
	}
	data[0]++
	if _, err := ParseGrant(data); err == nil {
		t.Error("an unknown format was read")
	}
}
