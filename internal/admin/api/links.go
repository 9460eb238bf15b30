package api

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"
)

const (
	linkPrefix = tokenPrefix + "link_"
	// LinkTime is how long a link to the console waits for its one use.
	LinkTime = 15 * time.Minute
)

type link struct {
	URL     string    `json:"url" doc:"It logs in once, with the rights of the token that asked for it."`
	Expires time.Time `json:"expires"`
}

// NewLinkCode returns a value for Config.LinkCode.
func NewLinkCode() string { return newSecret(linkPrefix) }

// LinkURL puts the code in the fragment, which a browser sends to no server or proxy.
func LinkURL(server, code string) string { return server + "/#/login/" + code }

// reached is where a request found the server.
type reached struct{ server string }

func (r *reached) Resolve(ctx huma.Context) []error {
	if r.server = "http://" + ctx.Host(); ctx.TLS() != nil {
		r.server = "https://" + ctx.Host()
	}
	return nil
}

// A link is only in the memory of the node that made it, which can thus give it out exactly once.
func (a *api) addLinks() {
	if a.LinkCode != "" {
		a.links.Add(keyOf(a.LinkCode), standInFor(a.root(), a.LinkCode, LinkTime))
	}
	a.askForLink = everyNode(a, "links.take", func(_ context.Context, key string) (*standIn, error) { return a.takeLink(key), nil })
	answer(a, route{At: "POST /login/link", Command: "console link", Summary: "Make a link that logs in to the console, once and within 15 minutes", Reads: true},
		func(ctx context.Context, in *reached) (link, error) {
			who := callerOf(ctx)
			if err := who.mayLogIn(); err != nil {
				return link{}, err
			}
			code := NewLinkCode()
			s := standInFor(who.stored, code, LinkTime)
			a.links.Add(keyOf(code), s)
			return link{LinkURL(in.server, code), s.Expires}, nil
		})
}

func (a *api) takeLink(key string) *standIn {
	if s, found := a.links.Peek(key); found && a.links.Remove(key) {
		return &s
	}
	return nil
}

// redeemLink uses a link up.
func (a *api) redeemLink(ctx context.Context, code string) (storedToken, bool, error) {
	if s := a.takeLink(keyOf(code)); s != nil {
		return a.tokenBehind(ctx, *s, code)
	}
	found, _ := a.askForLink(ctx, keyOf(code)) // a silent node's links are as good as lost
	for _, s := range found.values() {
		if s != nil {
			return a.tokenBehind(ctx, *s, code)
		}
	}
	return storedToken{}, false, nil
}
