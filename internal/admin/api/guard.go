package api

import (
	"context"
	"encoding/json"
	"net/http"
	"net/netip"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
)

// caller is who makes a request.
type caller struct {
	token, role string
	stored      storedToken
	secret      string
	address     netip.Addr
	// changes is set for a request that is audited, and detail is what its path omits.
	changes bool
	detail  string
}

type callerKey struct{}

func callerOf(ctx context.Context) *caller { return ctx.Value(callerKey{}).(*caller) }

// ServeHTTP lets only the holder of a token reach a route, or learn that there is none.
func (a *api) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	who, status, why := a.identify(w, r)
	if who == nil {
		Refuse(w, status, why)
		return
	}
	r = a.withNamesInPath(r)
	handler, pattern := a.handlerOf(r)
	if pattern == "" {
		probe := &statusProbe{header: http.Header{}}
		handler.ServeHTTP(probe, r)
		w.Header()["Allow"] = probe.header["Allow"]
		Refuse(w, probe.status, "no route has this method and path; "+Prefix+"/openapi.json lists them")
		return
	}
	handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, who)))
}

func (a *api) identify(w http.ResponseWriter, r *http.Request) (who *caller, status int, why string) {
	if site := r.Header.Get("Sec-Fetch-Site"); site == "cross-site" || site == "same-site" {
		return nil, http.StatusForbidden, "a page of another site may not use this API"
	}
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if secret = strings.TrimSpace(secret); secret == "" || !strings.EqualFold(scheme, "Bearer") {
		return nil, http.StatusUnauthorized, "send a token, as the header Authorization: Bearer TOKEN"
	}
	from, _ := netip.ParseAddrPort(r.RemoteAddr)
	address := from.Addr().Unmap()
	if !a.attempts.allowed(address) {
		w.Header().Set("Retry-After", strconv.Itoa(int(attemptInterval.Seconds())))
		return nil, http.StatusTooManyRequests, "too many wrong tokens have come from this address; wait"
	}
	ctx, cancel := context.WithTimeout(r.Context(), answerTime)
	defer cancel()
	logsIn := r.Method == http.MethodPost && r.URL.EscapedPath() == Prefix+loginPath
	token, found, err := a.findToken(ctx, secret, logsIn, func() { a.attempts.fail(address) })
	switch {
	case err != nil:
		return nil, http.StatusServiceUnavailable, "named tokens cannot be read: " + err.Error()
	case !found && (strings.HasPrefix(secret, loginPrefix) || strings.HasPrefix(secret, linkPrefix)):
		return nil, http.StatusUnauthorized, "the login or link has ended"
	case !found:
		a.Log.Warn("the API was sent a wrong token", "address", address)
		return nil, http.StatusUnauthorized, "the token is wrong"
	}
	return &caller{token: token.Name, role: token.Role, stored: token, secret: secret, address: address}, 0, ""
}

// guardChanges keeps changes from a read-only token, and audits every attempt.
func (a *api) guardChanges(ctx huma.Context, next func(huma.Context)) {
	who := callerOf(ctx.Context())
	if changes, _ := ctx.Operation().Extensions[ChangesField].(bool); changes && who.mayChange() != nil {
		_ = huma.WriteErr(a.routes, ctx, http.StatusForbidden, readOnlyRefusal) // the caller may be gone
	} else {
		next(ctx)
	}
	if who.changes {
		a.record(ctx, who)
	}
}

const readOnlyRefusal = "this token is read-only"

// mayChange marks the request as a change. A route that Reads calls it when its
// input asks for one.
func (c *caller) mayChange() error {
	if c.changes = true; c.role != roleAdmin {
		return huma.Error403Forbidden(readOnlyRefusal)
	}
	return nil
}

// Refuse answers with a problem, as every route does.
func Refuse(w http.ResponseWriter, status int, why string) {
	if status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", `Bearer realm="weir"`)
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(huma.NewError(status, why)) // the caller may be gone
}

// statusProbe learns whether the mux has no such path, or only no such method.
type statusProbe struct {
	header http.Header
	status int
}

func (p *statusProbe) Header() http.Header          { return p.header }
func (p *statusProbe) WriteHeader(status int)       { p.status = status }
func (*statusProbe) Write(body []byte) (int, error) { return len(body), nil }
