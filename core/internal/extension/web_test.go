package extension

import (
	"crypto/tls"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/weirmq/weir/internal/testrig/certs"
	"github.com/weirmq/weir/sdk"
)

func TestAllowListMatchesWholeHosts(t *testing.T) {
	w, err := newWeb(HTTP{Allow: []string{"A.test", "*.b.test", "https://c.test", "d.test:8080", "[2001:db8::1]:80"}})
	check(t, err)
	for address, want := range map[string]bool{
		"http://a.test./x": true, "https://a.TEST:1": true, "http://x.y.b.test": true, "https://c.test:444": true, "http://d.test:8080": true,
		"http://[2001:db8::1]": true,
		"http://xa.test":       false, "http://a.test.x.test": false, "http://a.test@x.test": false, "http://b.test": false, "http://xb.test": false,
		"http://c.test": false, "http://d.test": false, "ftp://a.test": false, "http://[2001:db8::2%25.b.test]": false,
	} {
		u, err := url.Parse(address)
		check(t, err)
		if got := w.check(u) == nil; got != want {
			t.Errorf("%s: allowed is %v", address, got)
		}
	}
}

func TestRequestsAreBoundedAndRedirectsStayOnTheList(t *testing.T) {
	unlisted := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("an unlisted host was asked") }))
	defer unlisted.Close()
	listed := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch query := r.URL.Query(); {
		case query.Has("to"):
			http.Redirect(w, r, query.Get("to"), http.StatusFound)
		case query.Has("hang"):
			<-r.Context().Done()
		default:
			_, _ = io.WriteString(w, r.URL.Path)
		}
	}))
	defer listed.Close()
	w, err := newWeb(HTTP{Allow: []string{listed.URL}, ReplySize: 5})
	check(t, err)

	reply, err := w.do(t.Context(), &sdk.HttpRequest{Url: listed.URL + "?to=/here"})
	check(t, err)
	equal(t, string(reply.Body), "/here")
	for hint, request := range map[string]*sdk.HttpRequest{
		"http.allow":          {Url: unlisted.URL + "/?secret"},
		"redirect is refused": {Url: listed.URL + "?secret&to=" + unlisted.URL},
		"http.reply_size":     {Url: listed.URL + "/secret"},
		"deadline exceeded":   {Url: listed.URL + "?secret&hang", TimeoutMs: 1},
		"invalid header":      {Url: listed.URL + "?secret", Headers: []*sdk.Pair{{Name: "A", Value: "b\r\nC: d"}}},
	} {
		_, err := w.do(t.Context(), request)
		if expectError(t, err, hint); err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("the error repeats the URL: %v", err)
		}
	}
}

func TestOwnAuthorityAndClientCertificateAreUsed(t *testing.T) {
	ca := certs.NewCA(t, "ca")
	own := ca.Leaf("extension")
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, r.TLS.PeerCertificates[0].Subject.CommonName)
	}))
	server.TLS = &tls.Config{Certificates: []tls.Certificate{ca.Leaf("registry").TLS()}, ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()
	fetch := func(c HTTP) (*sdk.HttpResponse, error) {
		c.Allow = []string{"127.0.0.1"}
		w, err := newWeb(c)
		check(t, err)
		return w.do(t.Context(), &sdk.HttpRequest{Url: server.URL})
	}
	reply, err := fetch(HTTP{CAFile: ca.CertFile, CertFile: own.CertFile, KeyFile: own.KeyFile})
	check(t, err)
	equal(t, string(reply.Body), "extension")
	expectError(t, failure(fetch(HTTP{CertFile: own.CertFile, KeyFile: own.KeyFile})), "certificate")
}
