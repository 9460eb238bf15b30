package jwt

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/weirmq/weir/plugins/internal/grant"
	"github.com/weirmq/weir/plugins/internal/web"
)

type config struct {
	Secret         []string      `json:"secret"`
	SecretFile     []string      `json:"secret_file"`
	SecretEncoding string        `json:"secret_encoding"`
	KeyFile        []string      `json:"key_file"`
	JWKSURL        string        `json:"jwks_url"`
	JWKSRefresh    time.Duration `json:"jwks_refresh"`
	JWKSMaxAge     time.Duration `json:"jwks_max_age"`
	Algorithms     []string      `json:"algorithms"`

	Issuer         string        `json:"issuer"`
	Audience       []string      `json:"audience"`
	RequiredClaims conditions    `json:"required_claims"`
	Leeway         time.Duration `json:"leeway"`
	AuthMethod     string        `json:"auth_method"`

	Grant       grant.Terms `json:"grant"`
	Rules       []rule      `json:"rules"`
	GrantClaims grantClaims `json:"grant_claims"`
}

// rule gives its grant to a token whose claims meet its conditions.
type rule struct {
	Claims conditions  `json:"claims"`
	Grant  grant.Terms `json:"grant"`
}

// grantClaims names the claims that hold parts of the grant itself.
type grantClaims struct {
	Type       string `json:"type"`
	Attributes string `json:"attributes"`
	Publish    string `json:"publish"`
	Subscribe  string `json:"subscribe"`
	Limits     string `json:"limits"`
}

func defaults() config {
	return config{SecretEncoding: "text", JWKSRefresh: 5 * time.Minute, JWKSMaxAge: 24 * time.Hour, AuthMethod: "JWT"}
}

// discovers reports whether the keys are to be found from the issuer. A secret
// that is set but empty must not turn that on.
func (c *config) discovers() bool {
	return c.Secret == nil && c.SecretFile == nil && c.KeyFile == nil && c.JWKSURL == ""
}

func (c *config) check() error {
	switch {
	case c.discovers() && c.Issuer == "":
		return errors.New("config: there is no key to check tokens with; set secret, secret_file, key_file, jwks_url or issuer")
	case c.discovers() && web.CheckURL(c.Issuer) != nil:
		return fmt.Errorf("config.issuer: %w, unless secret, secret_file, key_file or jwks_url gives the keys", web.CheckURL(c.Issuer))
	case c.JWKSURL != "" && web.CheckURL(c.JWKSURL) != nil:
		return fmt.Errorf("config.jwks_url: %w", web.CheckURL(c.JWKSURL))
	case c.SecretEncoding != "text" && c.SecretEncoding != "base64":
		return errors.New("config.secret_encoding: must be text or base64")
	case c.JWKSRefresh < time.Second:
		return errors.New("config.jwks_refresh: must be at least 1s")
	case c.JWKSMaxAge < 2*c.JWKSRefresh:
		return errors.New("config.jwks_max_age: must be at least twice jwks_refresh")
	case slices.Contains(c.Audience, ""):
		return errors.New("config.audience: is empty; name one, or leave the key out")
	case c.AuthMethod == "":
		return errors.New("config.auth_method: is empty; name one, or leave the key out")
	}
	for _, name := range c.Algorithms {
		if !slices.Contains(algorithms, name) {
			return fmt.Errorf("config.algorithms: %q is not one of %s", name, strings.Join(algorithms, ", "))
		}
	}
	err := cmp.Or(under("config.required_claims", c.RequiredClaims.check()), under("config.grant", c.Grant.Check(claims(nil).facts)))
	for i, r := range c.Rules {
		key := fmt.Sprintf("config.rules[%d]", i)
		err = cmp.Or(err, under(key+".claims", r.Claims.check()), under(key+".grant", r.Grant.Check(claims(nil).facts)))
	}
	return err
}

// under puts a section's name before an error that starts with one of its keys.
func under(section string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s.%w", section, err)
}
