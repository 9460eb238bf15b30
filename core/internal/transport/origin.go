package transport

import (
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// originPolicy decides which web pages may open a WebSocket. Browsers let any
// page try, also to addresses that only the user's machine can reach.
type originPolicy struct {
	allowed  []*regexp.Regexp
	loopback bool
	secure   bool
	// ownHost is the host in the listener's configured address.
	ownHost string
}

func newOriginPolicy(c Config, loopback bool) originPolicy {
	host, _, _ := net.SplitHostPort(c.Address)
	policy := originPolicy{loopback: loopback, secure: c.secure(), ownHost: strings.ToLower(host)}
	for _, text := range c.AllowedOrigins {
		pattern, _ := parseOriginPattern(text) // checkSettings has accepted it.
		policy.allowed = append(policy.allowed, pattern)
	}
	return policy
}

var originSyntax = regexp.MustCompile(`^([a-z][a-z0-9+.-]*://)?([a-z0-9*._-]+|\[[0-9a-f:.]+\])(:([0-9]+|\*))?$`)

// parseOriginPattern reads [scheme://]host[:port], where * is any text.
func parseOriginPattern(text string) (*regexp.Regexp, error) {
	origin := withoutDefaultPort(strings.TrimSuffix(strings.ToLower(text), "/"))
	if !originSyntax.MatchString(origin) {
		return nil, fmt.Errorf(`%q is not an origin such as "https://app.example.com", "https://*.example.com" or "*"`, text)
	}
	expression := strings.ReplaceAll(regexp.QuoteMeta(origin), `\*`, `[^/]*`)
	if !strings.Contains(origin, "://") {
		expression = `([^/]+://)?` + expression
	}
	return regexp.Compile("^" + expression + "$")
}

func withoutDefaultPort(origin string) string {
	switch {
	case strings.HasPrefix(origin, "http://"):
		return strings.TrimSuffix(origin, ":80")
	case strings.HasPrefix(origin, "https://"):
		return strings.TrimSuffix(origin, ":443")
	}
	return origin
}

// allows takes a request's Origin and Host headers.
func (p originPolicy) allows(origin, host string) bool {
	if origin == "" || !p.loopback && len(p.allowed) == 0 {
		return true
	}
	origin = strings.ToLower(origin)
	if slices.ContainsFunc(p.allowed, func(r *regexp.Regexp) bool { return r.MatchString(withoutDefaultPort(origin)) }) {
		return true
	}
	page, err := url.Parse(origin)
	if err != nil || page.Hostname() == "" {
		return false
	}
	name := page.Hostname()
	addr, _ := netip.ParseAddr(name)
	if p.loopback && (addr.IsLoopback() || name == "localhost" || strings.HasSuffix(name, ".localhost") || name == p.ownHost) {
		return true
	}
	// By DNS rebinding a foreign page can make Origin and Host agree. It cannot do
	// so with an IP address, nor with a name that our certificate has to prove.
	return strings.EqualFold(page.Host, host) && (addr.IsValid() || p.secure)
}
