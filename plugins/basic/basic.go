// Package basic is the authenticator that checks a password, by user name, client
// ID or both. docs/authentication.md describes its configuration.
package basic

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/weirmq/weir/plugins/internal/answer"
	"github.com/weirmq/weir/plugins/internal/credential"
	"github.com/weirmq/weir/plugins/internal/password"
	"github.com/weirmq/weir/sdk"
)

const defaultCacheSize = 100_000

type config struct {
	credential.Config
	CacheSize int `json:"cache_size"`
}

// login is a keyed digest of a hash and a password that matched it. A changed
// hash has other logins, so nothing has to be evicted when a password changes.
type login [sha256.Size]byte

type authenticator struct {
	*credential.Store
	// verified is nil if there is no cache.
	verified *lru.Cache[login, struct{}]
	// secret keys the logins, and never leaves this process.
	secret []byte
}

// New returns the extension.
func New() sdk.Extension { return &authenticator{secret: []byte(rand.Text())} }

func (a *authenticator) Init(_ context.Context, host sdk.Host, request *sdk.InitRequest) (declared *sdk.InitResponse, err error) {
	c := config{Config: credential.DefaultConfig(), CacheSize: defaultCacheSize}
	if err := sdk.DecodeConfig(request.Config, &c); err != nil {
		return nil, err
	}
	if c.CacheSize < 0 {
		return nil, errors.New("config.cache_size: must be 0 or more")
	}
	if c.CacheSize > 0 {
		a.verified, _ = lru.New[login, struct{}](c.CacheSize) // it fails only for a size below one
	}
	if a.Store, err = credential.Open(host, c.Config, request.Files, func(string) error { return nil }); err != nil {
		return nil, err
	}
	return a.Declare(), nil
}

func (a *authenticator) Authenticate(ctx context.Context, r *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
	if r.AuthMethod != "" {
		return answer.OtherMethod(), nil
	}
	username, id := r.Client.GetUsername(), r.Client.GetId()
	found, err := a.Find(ctx, credential.Name{Username: username, ClientID: id}, credential.Name{Username: username}, credential.Name{ClientID: id})
	if err != nil {
		return answer.Unavailable(err), nil
	}
	// No credential has an empty password, so neither a known nor an unknown name needs a hash.
	matches := false
	if len(r.Password) > 0 {
		hash, _ := a.Decoy(ctx, cmp.Or(username, id))
		if found != nil {
			hash = found.Hash
		}
		if matches, err = a.verify(ctx, hash, r.Password, found != nil); err != nil {
			return answer.Unavailable(err), nil
		}
	}
	switch {
	case found == nil:
		return answer.Next("there is no credential for the user name or client ID"), nil
	case !matches:
		return answer.Deny(fmt.Sprintf("the password of %v is wrong", found.Name)), nil
	}
	return answer.Allow(a.GrantFor(r.Client, found)), nil
}

// verify is quick only for a client that has shown the right password before. A
// decoy is some real user's hash, so a match with one is neither cached nor quick.
func (a *authenticator) verify(ctx context.Context, encoded string, sent []byte, genuine bool) (matches bool, err error) {
	mac := hmac.New(sha256.New, a.secret)
	mac.Write([]byte(encoded + "\x00"))
	mac.Write(sent)
	key := login(mac.Sum(nil))
	cached := func() (found bool) {
		if a.verified != nil {
			_, found = a.verified.Get(key)
		}
		return found && genuine
	}
	if cached() {
		return true, nil
	}
	hash, err := password.Parse(encoded)
	if err != nil {
		return false, err
	}
	err = a.Workers.Do(ctx, func() {
		// A fleet that shares one password arrives all at once.
		if matches = cached() || hash.Matches(sent) && genuine; matches && a.verified != nil {
			a.verified.Add(key, struct{}{})
		}
	})
	return matches, err
}
