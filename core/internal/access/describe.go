package access

import (
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/sdk"
)

// Describe returns the grant as an operator sees it, and the certificate if there
// is one. They share its memory.
func (g *Grant) Describe() (control.Grant, *control.Certificate) {
	rules := func(r *sdk.TopicRules) *control.TopicRules {
		if r == nil {
			return nil
		}
		return &control.TopicRules{Allow: r.Allow, Deny: r.Deny}
	}
	terms := g.terms
	in, out := g.Rates()
	grant := control.Grant{
		Attributes: terms.GetAttributes(), Claims: terms.GetClaims(), Expires: g.Expires,
		Publish: rules(terms.GetPublish()), Subscribe: rules(terms.GetSubscribe()),
		MessagesPerSecond: in.Messages, BytesPerSecond: in.Bytes, MessagesOutPerSecond: out.Messages, BytesOutPerSecond: out.Bytes,
	}
	if g.cert == nil {
		return grant, nil
	}
	cert := &control.Certificate{CommonName: g.cert.Cn, Fingerprint: g.cert.Fingerprint, Names: g.cert.Sans}
	for _, issuer := range g.cert.Issuers {
		cert.Issuers = append(cert.Issuers, issuer.Cn)
	}
	return grant, cert
}
