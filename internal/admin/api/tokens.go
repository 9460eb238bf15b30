package api

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weirmq/weir/internal/control"
)

const (
	roleAdmin    = "admin"
	roleReadOnly = "read-only"
	// rootToken is the name of Config.Token.
	rootToken   = "root"
	tokenPrefix = "weir_"
	mostTokens  = 1000
)

// NewToken returns a secret that cannot be guessed.
func NewToken() string { return newSecret(tokenPrefix) }

type token struct {
	Name    string    `json:"name"`
	Role    string    `json:"role" enum:"admin,read-only"`
	Created time.Time `json:"created,omitzero"`
}

// storedToken has only a hash. The secret is random, so a fast one will do.
type storedToken struct {
	token
	Hash []byte `json:"sha256"`
}

type createdToken struct {
	Name  string `json:"name"`
	Role  string `json:"role" enum:"admin,read-only"`
	Token string `json:"token" doc:"The secret. It is shown only this once."`
}

type tokenRequest struct {
	Name string `json:"name" pattern:"^[A-Za-z0-9][A-Za-z0-9._@-]{0,63}$" doc:"Up to 64 letters, digits and . _ @ -"`
	Role string `json:"role,omitempty" enum:"admin,read-only" default:"read-only" doc:"What it may do."`
}

func hashOf(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

func (a *api) tokens() records[storedToken] { return records[storedToken]{a.Broker, "token/"} }

func (a *api) root() storedToken {
	return storedToken{token{Name: rootToken, Role: roleAdmin}, hashOf(a.Token)}
}

// findToken also finds the token behind a login and, if orLink is set, behind a link.
// It calls wrong for any other secret. Unless that takes storage to tell, it does so
// at once, so that guesses cannot pile up before they count.
func (a *api) findToken(ctx context.Context, secret string, orLink bool, wrong func()) (t storedToken, found bool, err error) {
	hash := hashOf(secret)
	switch {
	case subtle.ConstantTimeCompare(hash, hashOf(a.Token)) == 1:
		return a.root(), true, nil
	case strings.HasPrefix(secret, loginPrefix):
		t, found, err = a.findLogin(ctx, secret)
	case strings.HasPrefix(secret, linkPrefix) && orLink:
		t, found, err = a.redeemLink(ctx, secret)
	case strings.HasPrefix(secret, tokenPrefix):
		err = a.tokens().scan(ctx, "", func(_ string, stored storedToken) bool {
			t, found = stored, bytes.Equal(stored.Hash, hash)
			return !found
		})
	}
	if !found && err == nil {
		wrong()
	}
	return t, found, err
}

// untilRevoked ends a long request's context once its token is deleted.
func (a *api) untilRevoked(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		for ticks := time.Tick(time.Second); ; {
			select {
			case <-ticks:
				_, _, _ = a.findToken(ctx, callerOf(ctx).secret, false, cancel) // an outage of storage revokes nothing
			case <-ctx.Done():
				return
			}
		}
	}()
	return ctx, cancel
}

func (a *api) addTokens() {
	answer(a, route{At: "GET /whoami", Command: "whoami", Summary: "Show the name and role of the token in use"},
		func(ctx context.Context, _ *none) (token, error) {
			who := callerOf(ctx)
			return token{Name: who.token, Role: who.role}, nil
		})
	answer(a, route{At: "GET /tokens", Command: "tokens list", Summary: "List the named tokens", Columns: "name role created"},
		func(ctx context.Context, in *Paging) (page[token], error) {
			items, next, err := a.tokens().page(ctx, *in, func(storedToken) bool { return true })
			return pageOf(items, next, func(stored storedToken) token { return stored.token }), err
		})
	answer(a, route{At: "POST /tokens", Command: "tokens create", Summary: "Make a named token, which works on every node"}, a.createToken)
	act(a, route{At: "DELETE /tokens/{name}", Command: "tokens delete", Summary: "Revoke a named token"}, a.deleteToken)
}

func (a *api) countTokens(ctx context.Context, name string) (count int, named bool, err error) {
	err = a.tokens().scan(ctx, "", func(key string, _ storedToken) bool {
		count, named = count+1, named || key == name
		return true
	})
	return count, named, err
}

func (a *api) createToken(ctx context.Context, in *struct{ Body tokenRequest }) (createdToken, error) {
	made := createdToken{Name: in.Body.Name, Role: in.Body.Role, Token: NewToken()}
	callerOf(ctx).detail = made.Name + ", " + made.Role
	a.naming.Lock()
	defer a.naming.Unlock()
	switch count, taken, err := a.countTokens(ctx, made.Name); {
	case err != nil:
		return made, err
	case taken || made.Name == rootToken:
		return made, huma.Error409Conflict("the name is taken", &huma.ErrorDetail{Location: "body.name", Message: "choose another, or delete that token"})
	case count >= mostTokens:
		return made, huma.Error409Conflict(fmt.Sprintf("there may be %d tokens; delete one", mostTokens))
	}
	return made, a.tokens().put(ctx, made.Name, storedToken{token{made.Name, made.Role, time.Now().UTC()}, hashOf(made.Token)})
}

func (a *api) deleteToken(ctx context.Context, in *byName) error {
	switch _, found, err := a.countTokens(ctx, in.Name); {
	case err != nil:
		return err
	case !found:
		return fmt.Errorf("token %q: %w", in.Name, control.ErrNotFound)
	}
	return a.tokens().remove(ctx, in.Name)
}
