package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/hex"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	loginPath   = "/login"
	loginPrefix = tokenPrefix + "login_"
	loginTime   = 12 * time.Hour
	// mostLogins is for each token. Beyond it, the oldest ends.
	mostLogins = 100
	// A login by root waits storageTime for storage, and then does without.
	storageTime = 2 * time.Second
)

// login is what a browser keeps in place of a token.
type login struct {
	Name    string    `json:"name" doc:"The name of the token that it stands in for."`
	Role    string    `json:"role" enum:"admin,read-only"`
	Secret  string    `json:"secret" doc:"It is sent like a token, and works wherever its token does."`
	Expires time.Time `json:"expires"`
}

// standIn is what the broker keeps of a login or of a link, under the hash of its secret.
type standIn struct {
	Token   string    `json:"token"`
	Expires time.Time `json:"expires"`
	// Proof ties it to the token's secret, so that it ends when that is replaced.
	Proof []byte `json:"proof"`
	// unsaved is set if storage did not take it.
	unsaved bool
}

func newSecret(prefix string) string { return prefix + strings.ToLower(rand.Text()) }

func keyOf(secret string) string { return hex.EncodeToString(hashOf(secret)) }

func standInFor(t storedToken, secret string, lasts time.Duration) standIn {
	return standIn{Token: t.Name, Expires: time.Now().Add(lasts).UTC().Truncate(time.Second), Proof: hashOf(secret + string(t.Hash))}
}

func newStandIns() *lru.Cache[string, standIn] {
	held, _ := lru.New[string, standIn](mostLogins) // it fails only for a size below one
	return held
}

// tokenBehind returns the token that s stands in for, if both are still good.
func (a *api) tokenBehind(ctx context.Context, s standIn, secret string) (t storedToken, found bool, err error) {
	if t, found = a.root(), true; s.Token != rootToken {
		t, found, err = a.tokens().get(ctx, s.Token)
	}
	proven := subtle.ConstantTimeCompare(s.Proof, hashOf(secret+string(t.Hash))) == 1
	return t, found && proven && time.Now().Before(s.Expires), err
}

func (a *api) logins() records[standIn] { return records[standIn]{a.Broker, "login/"} }

func (a *api) findLogin(ctx context.Context, secret string) (storedToken, bool, error) {
	key := keyOf(secret)
	s, held := a.rootLogins.Get(key)
	if !s.unsaved {
		reading := ctx
		if held {
			var cancel context.CancelFunc
			reading, cancel = context.WithTimeout(ctx, storageTime)
			defer cancel()
		}
		switch stored, found, err := a.logins().get(reading, key); {
		case err != nil && held:
		case err != nil || !found:
			a.rootLogins.Remove(key)
			return storedToken{}, false, err
		default:
			if s = stored; s.Token == rootToken {
				a.rootLogins.Add(key, s)
			}
		}
	}
	return a.tokenBehind(ctx, s, secret)
}

func (a *api) addLogins() {
	answer(a, route{At: "POST " + loginPath, Command: "console login", Summary: "Trade a token, or a link's code, for a secret that lasts 12 hours", Reads: true}, a.logIn)
	act(a, route{At: "DELETE " + loginPath, Command: "console logout", Summary: "End the login whose secret is sent as the token", Reads: true},
		func(ctx context.Context, _ *none) error {
			who := callerOf(ctx)
			if !strings.HasPrefix(who.secret, loginPrefix) {
				return huma.Error409Conflict("this is a token, and no login")
			}
			a.rootLogins.Remove(keyOf(who.secret))
			return a.logins().remove(ctx, keyOf(who.secret))
		})
	a.addLinks()
}

// mayLogIn keeps a login from renewing itself for good, and audits the request.
func (c *caller) mayLogIn() error {
	if c.changes = true; strings.HasPrefix(c.secret, loginPrefix) {
		return huma.Error403Forbidden("this takes a token, and not a login")
	}
	return nil
}

func (a *api) logIn(ctx context.Context, _ *none) (login, error) {
	who := callerOf(ctx)
	if err := who.mayLogIn(); err != nil {
		return login{}, err
	}
	secret, isRoot := newSecret(loginPrefix), who.token == rootToken
	s := standInFor(who.stored, secret, loginTime)
	if isRoot {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, storageTime)
		defer cancel()
	}
	err := cmp.Or(a.trimLogins(ctx, s.Token), a.logins().put(ctx, keyOf(secret), s))
	if isRoot {
		s.unsaved, err = err != nil, nil
		a.rootLogins.Add(keyOf(secret), s)
	}
	return login{Name: who.token, Role: who.role, Secret: secret, Expires: s.Expires}, err
}

// trimLogins deletes those that have expired, and makes room for one more of a token's.
func (a *api) trimLogins(ctx context.Context, token string) error {
	type entry struct {
		key     string
		expires time.Time
	}
	var ended, own []entry
	err := a.logins().scan(ctx, "", func(key string, s standIn) bool {
		if !time.Now().Before(s.Expires) {
			ended = append(ended, entry{key, s.Expires})
		} else if s.Token == token {
			own = append(own, entry{key, s.Expires})
		}
		return true
	})
	slices.SortFunc(own, func(a, b entry) int { return b.expires.Compare(a.expires) })
	ended = slices.Concat(own[min(len(own), mostLogins-1):], ended)
	for i := 0; i < min(len(ended), 10) && err == nil; i++ {
		err = a.logins().remove(ctx, ended[i].key)
	}
	return err
}
