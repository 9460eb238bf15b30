package bench

import (
	"net"
	"testing"
)

func FuzzURL(f *testing.F) {
	for _, text := range []string{"broker", "mqtts://[::1]", "ws://broker:8084", "wss://broker/a%20b?c", "tcp://user:secret@broker:0"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		u, err := parseURL(text)
		if err != nil {
			return
		}
		if host, port, err := net.SplitHostPort(u.Host); err != nil || host == "" || port == "" || u.User != nil || defaultPorts[u.Scheme] == "" {
			t.Fatalf("%q gives %q, which cannot be dialled: %v", text, u, err)
		}
		if again, err := parseURL(u.String()); err != nil || again.Scheme != u.Scheme || again.Host != u.Host || again.Path != u.Path {
			t.Fatalf("%q gives %q, and that gives %q, %v", text, u, again, err)
		}
	})
}
