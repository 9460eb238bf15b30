package jwt

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/weirmq/weir/plugins/internal/web"
	"github.com/weirmq/weir/sdk"
)

// fetch returns the JWKS, once it is known to parse.
func (p *provider) fetch(ctx context.Context, timeoutMs uint32) ([]byte, error) {
	address, hint := p.config.JWKSURL, ""
	if address == "" {
		var err error
		if address, err = p.discover(ctx, timeoutMs); err != nil {
			return nil, fmt.Errorf("the issuer's OpenID configuration: %w", err)
		}
		if site := web.Site(address); site != web.Site(p.config.Issuer) {
			hint = fmt.Sprintf("; the issuer keeps its keys on another host, so http.allow must list %q", site)
		}
	}
	document, err := p.get(ctx, address, timeoutMs)
	if err != nil {
		return nil, fmt.Errorf("the JWKS: %w%s", err, hint)
	}
	if _, err := parseJWKS(document); err != nil {
		return nil, fmt.Errorf("the JWKS at %s %w", web.Site(address), err)
	}
	return document, nil
}

// discover finds the JWKS as OpenID Connect Discovery 1.0 says.
func (p *provider) discover(ctx context.Context, timeoutMs uint32) (string, error) {
	issuer := p.config.Issuer
	document, err := p.get(ctx, strings.TrimSuffix(issuer, "/")+"/.well-known/openid-configuration", timeoutMs)
	if err != nil {
		return "", err
	}
	var found struct {
		Issuer  string `json:"issuer"`
		JWKSURI string `json:"jwks_uri"`
	}
	switch {
	case json.Unmarshal(document, &found) != nil || web.CheckURL(found.JWKSURI) != nil:
		return "", errors.New("it is not JSON with a jwks_uri; set jwks_url")
	case !sameIssuer(found.Issuer, issuer):
		return "", fmt.Errorf("it is that of %.200q; set issuer to that", found.Issuer)
	case strings.HasPrefix(web.Site(issuer), "https:") && !strings.HasPrefix(web.Site(found.JWKSURI), "https:"):
		return "", errors.New("its jwks_uri is not https; to trust it anyway, set jwks_url")
	}
	return found.JWKSURI, nil
}

// sameIssuer overlooks a final slash, on which providers and their own manuals
// disagree.
func sameIssuer(a, b string) bool { return strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/") }

func (p *provider) get(ctx context.Context, address string, timeoutMs uint32) ([]byte, error) {
	reply, err := p.host.HTTP(ctx, &sdk.HttpRequest{
		Url: address, Headers: []*sdk.Pair{{Name: "Accept", Value: "application/json"}}, TimeoutMs: timeoutMs,
	})
	if err != nil {
		return nil, err
	}
	if reply.Status != 200 {
		return nil, fmt.Errorf("%s answers with status %d", web.Site(address), reply.Status)
	}
	text, err := sdk.DecodeText(reply.Body)
	if err != nil {
		return nil, fmt.Errorf("%s does not answer with text", web.Site(address))
	}
	return []byte(text), nil
}
