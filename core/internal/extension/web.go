package extension

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/weirmq/weir/internal/pemfile"
	"github.com/weirmq/weir/sdk"
)

const (
	defaultReplySize = 1 << 20
	mostHeaderBytes  = 64 << 10
	mostRedirects    = 10
)

// HTTP is core.HTTPAccess, which documents the fields and is converted to this.
type HTTP struct {
	Allow                     []string
	CAFile, CertFile, KeyFile string
	Timeout                   time.Duration
	ReplySize                 int64
}

// web is one extension's HTTP client.
type web struct {
	allowed   []site
	client    *http.Client
	timeout   time.Duration
	replySize int64
}

func newWeb(c HTTP) (*web, error) {
	w := &web{timeout: cmp.Or(c.Timeout, defaultTimeout), replySize: cmp.Or(c.ReplySize, defaultReplySize)}
	for _, text := range c.Allow {
		allowed, err := parseSite(text)
		if err != nil {
			return nil, err
		}
		w.allowed = append(w.allowed, allowed)
	}
	security, err := c.security()
	w.client = &http.Client{CheckRedirect: w.checkRedirect, Transport: &http.Transport{
		Proxy: http.ProxyFromEnvironment, TLSClientConfig: security, ForceAttemptHTTP2: true,
		MaxConnsPerHost: mostCalls, MaxIdleConnsPerHost: mostCalls, MaxIdleConns: mostCalls, IdleConnTimeout: time.Minute,
		MaxResponseHeaderBytes: mostHeaderBytes,
	}}
	return w, err
}

func (c HTTP) security() (*tls.Config, error) {
	security := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CAFile != "" {
		var err error
		if security.RootCAs, err = pemfile.Roots(c.CAFile); err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
	}
	if c.CertFile == "" && c.KeyFile == "" {
		return security, nil
	}
	if c.CertFile == "" || c.KeyFile == "" {
		return nil, errors.New("cert_file and key_file go together; set both")
	}
	pair, setting, err := pemfile.KeyPair(c.CertFile, c.KeyFile)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", setting, err)
	}
	security.Certificates = []tls.Certificate{pair}
	return security, nil
}

// site is an entry of the allow-list. An empty scheme or port is any.
type site struct{ scheme, host, port string }

func parseSite(text string) (site, error) {
	full := text
	if !strings.Contains(text, "://") {
		full = "//" + text
	}
	u, err := url.Parse(strings.TrimSuffix(full, "/"))
	if err != nil || !slices.Contains([]string{"", "http", "https"}, u.Scheme) || u.User != nil || u.Path+u.RawQuery+u.Fragment != "" ||
		strings.Trim(u.Hostname(), "*.") == "" || strings.Contains(strings.TrimPrefix(u.Hostname(), "*."), "*") {
		return site{}, errors.New(`allow: an entry is not a host; write it like "example.com", "*.example.com", "10.0.0.7:8080" or "https://example.com", with no path`)
	}
	if strings.Contains(u.Hostname(), ":") && u.Host[0] != '[' {
		return site{}, errors.New(`allow: write an IPv6 address in brackets, as in "[2001:db8::1]:8080"`)
	}
	return site{u.Scheme, hostOf(u), u.Port()}, nil
}

func hostOf(u *url.URL) string { return strings.TrimSuffix(strings.ToLower(u.Hostname()), ".") }

func (s site) admits(u *url.URL) bool {
	port := cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	domain, wild := strings.CutPrefix(s.host, "*")
	// A zone is free text, so that "[::1%.example.com]" would pass for a subdomain.
	sub := wild && strings.HasSuffix(hostOf(u), domain) && !strings.ContainsAny(u.Hostname(), ":%")
	return (s.scheme == "" || s.scheme == u.Scheme) && (s.port == "" || s.port == port) && (hostOf(u) == s.host || sub)
}

func (w *web) check(u *url.URL) error {
	switch {
	case u.Scheme != "http" && u.Scheme != "https":
		return errors.New("the URL must start with http:// or https://")
	case !slices.ContainsFunc(w.allowed, func(s site) bool { return s.admits(u) }):
		return fmt.Errorf("%s://%.200s is not allowed; add it to the extension's http.allow", u.Scheme, u.Host)
	}
	return nil
}

func (w *web) checkRedirect(next *http.Request, via []*http.Request) error {
	err := w.check(next.URL)
	switch {
	case len(via) > mostRedirects:
		err = fmt.Errorf("there are more than %d", mostRedirects)
	case err == nil && next.URL.Scheme == "http" && via[len(via)-1].URL.Scheme == "https":
		err = errors.New("it leads from https to http")
	}
	if err != nil {
		return fmt.Errorf("a redirect is refused: %w", err)
	}
	return nil
}

func (w *web) do(ctx context.Context, r *sdk.HttpRequest) (*sdk.HttpResponse, error) {
	timeout := w.timeout
	if r.GetTimeoutMs() > 0 {
		timeout = min(timeout, time.Duration(r.TimeoutMs)*time.Millisecond)
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, r.GetMethod(), r.GetUrl(), bytes.NewReader(r.GetBody()))
	if err != nil {
		return nil, withoutURL(err)
	}
	if err := w.check(request.URL); err != nil {
		return nil, err
	}
	for _, header := range r.Headers {
		request.Header.Add(header.GetName(), header.GetValue())
	}
	response, err := w.send(request, r.NoRedirects)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", request.URL.Host, withoutURL(err))
	}
	return response, nil
}

func (w *web) send(request *http.Request, noRedirects bool) (*sdk.HttpResponse, error) {
	client := *w.client
	if noRedirects {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	reply, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, w.replySize+1))
	if int64(len(body)) > w.replySize {
		err = fmt.Errorf("the reply is larger than %d bytes; raise the extension's http.reply_size", w.replySize)
	}
	response := &sdk.HttpResponse{Status: uint32(reply.StatusCode), Body: body}
	for _, name := range slices.Sorted(maps.Keys(reply.Header)) {
		for _, value := range reply.Header[name] {
			response.Headers = append(response.Headers, &sdk.Pair{Name: name, Value: strings.ToValidUTF8(value, "\ufffd")})
		}
	}
	return response, err
}

// withoutURL keeps a token in a path or query out of the log.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
