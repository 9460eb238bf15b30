package transport

import "testing"

func TestOrigins(t *testing.T) {
	local := newOriginPolicy(Config{Type: "ws", Address: "devbox:8084"}, true)
	localListed := newOriginPolicy(Config{Type: "ws", AllowedOrigins: []string{"https://App.example.com:443/"}}, true)
	localAny := newOriginPolicy(Config{Type: "ws", AllowedOrigins: []string{"*"}}, true)
	open := newOriginPolicy(Config{Type: "ws"}, false)
	patterns := []string{"https://*.example.com", "example.org:*", "http://[2001:db8::1]:3000"}
	listed := newOriginPolicy(Config{Type: "ws", AllowedOrigins: patterns}, false)
	listedSecure := newOriginPolicy(Config{Type: "wss", AllowedOrigins: patterns}, false)

	for i, c := range []struct {
		policy       originPolicy
		origin, host string
		want         bool
	}{
		{local, "", "anything", true},
		{local, "http://localhost:3000", "127.0.0.1:8084", true},
		{local, "http://app.localhost", "localhost:8084", true},
		{local, "https://127.0.0.2", "localhost:8084", true},
		{local, "http://[::1]:3000", "localhost:8084", true},
		{local, "http://devbox:3000", "devbox:8084", true},
		{local, "https://example.com", "localhost:8084", false},
		{local, "http://rebound.example:8084", "rebound.example:8084", false},
		{local, "http://localhost.example.com", "localhost:8084", false},
		{local, "http://127.0.0.1.example.com", "localhost:8084", false},
		{local, "null", "localhost:8084", false},
		{localListed, "https://app.example.com", "localhost:8084", true},
		{localListed, "http://app.example.com", "localhost:8084", false},
		{localListed, "http://localhost", "localhost:8084", true},
		{localListed, "null", "localhost:8084", false},
		{localAny, "https://example.com:8443", "localhost:8084", true},
		{localAny, "null", "localhost:8084", true},
		{open, "https://example.com", "broker", true},
		{listed, "", "broker", true},
		{listed, "https://a.b.example.com", "broker", true},
		{listed, "https://a.example.com:8443", "broker", false},
		{listed, "https://notexample.com", "broker", false},
		{listed, "https://a.example.com.example.net", "broker", false},
		{listed, "http://example.org:3000", "broker", true},
		{listed, "http://[2001:db8::1]:3000", "broker", true},
		{listed, "http://localhost", "broker", false},
		{listed, "http://192.0.2.1:8084", "192.0.2.1:8084", true},
		{listed, "http://broker:8084", "broker:8084", false},
		{listedSecure, "https://broker:8084", "broker:8084", true},
	} {
		if got := c.policy.allows(c.origin, c.host); got != c.want {
			t.Errorf("case %d: origin %q for host %q is allowed: %v", i, c.origin, c.host, got)
		}
	}
}
