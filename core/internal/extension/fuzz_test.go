package extension

import (
	"net/url"
	"strings"
	"testing"
)

func FuzzAllowedSite(f *testing.F) {
	f.Add("https://*.example.com:8443", "https://a.example.com.:8443/x")
	f.Add("[2001:db8::1]", "http://u@[2001:db8::1]/")
	f.Fuzz(func(t *testing.T, entry, address string) {
		allowed, badEntry := parseSite(entry)
		u, badAddress := url.Parse(address)
		if badEntry != nil || badAddress != nil || (&web{allowed: []site{allowed}}).check(u) != nil {
			return
		}
		host := strings.TrimSuffix(strings.ToLower(u.Hostname()), ".")
		if domain, wild := strings.CutPrefix(allowed.host, "*."); host == "" || host != allowed.host && (!wild || !strings.HasSuffix(host, "."+domain)) {
			t.Errorf("%+v admits %q", allowed, host)
		}
	})
}
