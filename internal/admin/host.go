package admin

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/weirmq/weir/internal/admin/api"
)

// ownNamesOnly stops DNS rebinding: a page whose name has come to lead to loopback
// is the server's own in the browser's eyes, and only its Host gives it away. With
// TLS the certificate does that, and beyond loopback the server's names are unknown.
func (s *Server) ownNamesOnly(configured string, next http.Handler) http.Handler {
	if !s.OnLoopback() || s.scheme == "https" {
		return next
	}
	own := hostName(configured)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := hostName(r.Host)
		if _, err := netip.ParseAddr(name); err == nil || name == "" || name == own || name == "localhost" || strings.HasSuffix(name, ".localhost") {
			next.ServeHTTP(w, r)
			return
		}
		api.Refuse(w, http.StatusForbidden, "on loopback, the Host header must be localhost or an IP address; have a proxy send "+s.listener.Addr().String())
	})
}

func hostName(address string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: address}).Hostname()), ".")
}
