package api

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// withNamesInPath lets a browser name a client "." or "..", which it would take for
// a step along the path however it is escaped: the path has "-" in the name's place,
// and the query has the name. It returns the request as another client would make it.
func (a *api) withNamesInPath(r *http.Request) *http.Request {
	segments := strings.Split(r.URL.EscapedPath(), "/")
	if r.URL.RawQuery == "" || !slices.Contains(segments, "-") {
		return r
	}
	moved := r.Clone(r.Context())
	_, pattern := a.handlerOf(moved)
	pairs := strings.Split(r.URL.RawQuery, "&")
	for i, part := range strings.Split(pattern, "/") {
		name, isName := strings.CutPrefix(strings.TrimSuffix(part, "}"), "{")
		at := slices.IndexFunc(pairs, func(pair string) bool { return pair == name+"=." || pair == name+"=.." })
		if isName && at >= 0 && segments[i] == "-" {
			segments[i] = strings.Repeat("%2E", len(pairs[at])-len(name+"="))
			pairs = slices.Delete(pairs, at, at+1)
		}
	}
	moved.URL.RawPath, moved.URL.RawQuery = strings.Join(segments, "/"), strings.Join(pairs, "&")
	moved.URL.Path, _ = url.PathUnescape(moved.URL.RawPath) // the server has read it
	return moved
}
