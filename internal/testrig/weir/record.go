package weir

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync"
)

// Record puts a proxy before the admin server, for Call and Ctl alike, until the
// next restart. The keys that it adds to answers are like "200 GET /api/v1/tokens".
func (b *Broker) Record(answers *sync.Map) {
	b.t.Helper()
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: b.Admin()})
	proxy.ModifyResponse = func(r *http.Response) error {
		answers.Store(fmt.Sprint(r.StatusCode, " ", r.Request.Method, " ", r.Request.URL.EscapedPath()), nil)
		return nil
	}
	server := httptest.NewServer(proxy)
	b.t.Cleanup(server.Close)
	b.addresses.Store(&addresses{listeners: b.addresses.Load().listeners, admin: server.Listener.Addr().String()})
	if err := os.WriteFile(filepath.Join(b.DataDir, "admin-url"), []byte(server.URL), 0o600); err != nil {
		b.t.Fatal(err)
	}
}
