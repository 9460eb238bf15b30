package access

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/weirmq/weir/sdk"
)

const (
	// grantFormat leads the stored form. The rest is an sdk.Client, so new fields
	// need no new format.
	grantFormat  = 1
	largestGrant = 1 << 20
)

// Grant is who a client is and what it may do. It is immutable, and may be
// shared between clients.
type Grant struct {
	Identity    string
	Application bool
	// Expires is zero if the grant does not expire.
	Expires time.Time

	// terms are the attributes, claims, permissions and limits; nil if none.
	terms *sdk.Grant
	cert  *sdk.Certificate
}

// Clients of which nothing is known share these, and so cost no memory.
var anonymousDevice, anonymousApplication = &Grant{}, &Grant{Application: true}

// grant fills in what terms leave open. It takes terms over; they may be nil.
func (g *Gate) grant(r Request, terms *sdk.Grant) *Grant {
	cert := summarize(r.Peer.Chain)
	application := terms.GetType() == sdk.ClientType_APPLICATION ||
		terms.GetType() == sdk.ClientType_CLIENT_TYPE_UNSPECIFIED && g.isApplication(r.Connect.ClientID)
	return newGrant(cmp.Or(terms.GetIdentity(), r.Connect.Username, cert.GetCn()), application, terms, cert)
}

func newGrant(identity string, application bool, terms *sdk.Grant, cert *sdk.Certificate) *Grant {
	var expires time.Time
	if terms != nil {
		if terms.ExpiresUnixMs != 0 {
			expires = time.UnixMilli(terms.ExpiresUnixMs)
		}
		terms.Identity, terms.Type, terms.ExpiresUnixMs = "", 0, 0
		if terms.SizeVT() == 0 {
			terms = nil
		}
	}
	switch {
	case identity != "" || !expires.IsZero() || terms != nil || cert != nil:
		return &Grant{Identity: identity, Application: application, Expires: expires, terms: terms, cert: cert}
	case application:
		return anonymousApplication
	}
	return anonymousDevice
}

// checkTerms finds what the contract forbids in an authenticator's grant.
func checkTerms(terms *sdk.Grant) error {
	claims := strings.TrimSpace(terms.GetClaims())
	_, knownType := sdk.ClientType_name[int32(terms.GetType())]
	switch {
	case terms.SizeVT() > largestGrant:
		return fmt.Errorf("it is larger than %d bytes", largestGrant)
	case !knownType:
		return fmt.Errorf("%v is not a client type", terms.GetType())
	case !utf8.ValidString(terms.GetIdentity()):
		return errors.New("the identity is not UTF-8")
	case terms.GetClaims() != "" && (!strings.HasPrefix(claims, "{") || !json.Valid([]byte(claims))):
		return errors.New("the claims are not a JSON object")
	case terms.GetExpiresUnixMs() < 0:
		return errors.New("the expiry is negative")
	}
	return cmp.Or(checkRules("publish", terms.GetPublish()), checkRules("subscribe", terms.GetSubscribe()))
}

// inFull returns the terms with all that newGrant took out. They share g's memory.
func (g *Grant) inFull() (terms sdk.Grant) {
	if g.terms != nil {
		terms = *g.terms
	}
	terms.Identity, terms.Type = g.Identity, sdk.ClientType_DEVICE
	if g.Application {
		terms.Type = sdk.ClientType_APPLICATION
	}
	if !g.Expires.IsZero() {
		terms.ExpiresUnixMs = g.Expires.UnixMilli()
	}
	return terms
}

// Append adds the form in which g is stored with a session.
func (g *Grant) Append(dst []byte) []byte {
	terms := g.inFull()
	// The generated encoder has no way to fail for these types.
	encoded, _ := (&sdk.Client{Cert: g.cert, Grant: &terms}).MarshalVT()
	return append(append(dst, grantFormat), encoded...)
}

// ParseGrant reads what Append wrote. It keeps no part of data.
func ParseGrant(data []byte) (*Grant, error) {
	if len(data) == 0 || data[0] != grantFormat {
		return nil, errors.New("the stored grant has an unknown format")
	}
	var stored sdk.Client
	if err := stored.UnmarshalVT(data[1:]); err != nil {
		return nil, fmt.Errorf("the stored grant is damaged: %w", err)
	}
	// Append writes the terms last, so a record cut short cannot pass for one
	// without restrictions.
	terms := stored.Grant
	if terms == nil {
		return nil, errors.New("the stored grant is cut off")
	}
	if err := cmp.Or(checkRules("publish", terms.Publish), checkRules("subscribe", terms.Subscribe)); err != nil {
		return nil, fmt.Errorf("the stored grant is damaged: %w", err)
	}
	return newGrant(terms.Identity, terms.Type == sdk.ClientType_APPLICATION, terms, stored.Cert), nil
}
