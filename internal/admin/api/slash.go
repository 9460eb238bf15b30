package api

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// handlerOf is the mux, except that a name in a path may be "/". The mux takes that
// for a trailing slash, although it is escaped.
func (a *api) handlerOf(r *http.Request) (handler http.Handler, pattern string) {
	isSlash := func(segment string) bool { return strings.EqualFold(segment, "%2F") }
	segments := strings.Split(r.URL.EscapedPath(), "/")
	if !slices.ContainsFunc(segments, isSlash) {
		if handler, pattern = a.mux.Handler(r); pattern == "" {
			return handler, ""
		}
		return a.mux, pattern
	}
	plain := slices.Clone(segments)
	for i := range plain {
		if isSlash(plain[i]) {
			plain[i] = "-"
		}
	}
	handler, pattern = a.mux.Handler(&http.Request{Method: r.Method, Host: r.Host, URL: &url.URL{Path: strings.Join(plain, "/")}})
	for i, part := range strings.Split(pattern, "/") {
		if name, isName := strings.CutPrefix(part, "{"); isName && i < len(segments) {
			value, _ := url.PathUnescape(segments[i]) // the server has read it
			r.SetPathValue(strings.TrimSuffix(name, "}"), value)
		}
	}
	return handler, pattern
}
