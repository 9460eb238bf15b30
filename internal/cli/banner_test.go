package cli

import (
	"net"
	"os"
	"strings"
	"testing"

	"github.com/weirmq/weir/core"
)

func TestBannerSuggestsOnlyAListenerThatAnyoneCanUse(t *testing.T) {
	ports := map[string]int{"devices": 1, "fleet": 2, "proxied": 3, "web": 4, "open": 5}
	anyone := &core.Auth{Anonymous: true}
	text := banner(core.Options{DataDir: "/data", Auth: core.Auth{Chain: []string{"tokens", "ldap"}}, Listeners: []core.Listener{
		{Name: "devices", Type: "tcp"},
		{Name: "fleet", Type: "tls", ClientCAFile: "ca.pem", Auth: anyone},
		{Name: "proxied", Type: "tcp", ProxyProtocol: true, Auth: anyone},
		{Name: "web", Type: "wss", Auth: anyone},
		{Name: "open", Type: "tcp", Auth: anyone},
	}}, func(name string) net.Addr {
		return &net.TCPAddr{IP: net.IPv6unspecified, Port: ports[name]}
	}, "http://[::1]:6", "admin.token", "The console")

	_, got, _ := strings.Cut(strings.ReplaceAll(text, shellWord(os.Args[0]), "weir"), "/data\n")
	want := `  devices  mqtt://[::]:1      checked by tokens, ldap
  fleet    mqtts://[::]:2     needs a client certificate
  proxied  mqtt://[::]:3      anyone may connect through a proxy
  web      wss://[::]:4/mqtt  anyone may connect
  open     mqtt://[::]:5      anyone may connect
  admin    http://[::1]:6     /healthz /readyz /metrics /api/v1
The API's token is in admin.token

The console

Try, each in a terminal of its own:
  weir sub --url 127.0.0.1:5 "hello/#"
  weir pub --url 127.0.0.1:5 hello/weir "it works"
  curl http://[::1]:6/metrics
`
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
