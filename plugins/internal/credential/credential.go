// Package credential keeps the passwords of basic and scram, in a file or in the
// host's replicated space, and answers the commands that edit them.
package credential

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/weirmq/weir/plugins/internal/grant"
	"github.com/weirmq/weir/plugins/internal/password"
)

const (
	longestName  = 1024
	largestGrant = 64 << 10
)

// Name says whom a credential is for: a user name, a client ID, or that user with
// that client ID.
type Name struct {
	Username string `json:"username,omitempty"`
	ClientID string `json:"client_id,omitempty"`
}

// Credential is a password, and what it lets a client do.
type Credential struct {
	Name
	Hash  string      `json:"password_hash,omitempty"`
	Grant grant.Terms `json:"grant,omitzero"`
}

func (n Name) String() string {
	switch {
	case n.ClientID == "":
		return fmt.Sprintf("user %.200q", n.Username)
	case n.Username == "":
		return fmt.Sprintf("client ID %.200q", n.ClientID)
	}
	return fmt.Sprintf("user %.200q with client ID %.200q", n.Username, n.ClientID)
}

// Check reports whether a client could have this name.
func (n Name) Check() error {
	switch {
	case n == Name{}:
		return errors.New("a credential needs a user name, a client ID or both")
	case len(n.Username) > longestName || len(n.ClientID) > longestName:
		return fmt.Errorf("a user name or client ID may have %d bytes", longestName)
	case !utf8.ValidString(n.Username) || !utf8.ValidString(n.ClientID) || strings.Contains(n.Username+n.ClientID, "\x00"):
		return errors.New("a user name or client ID must be UTF-8 without a zero byte")
	}
	return nil
}

func (n Name) compare(other Name) int {
	return cmp.Or(strings.Compare(n.Username, other.Username), strings.Compare(n.ClientID, other.ClientID))
}

// Check finds what would keep the credential from working.
func (c *Credential) Check() error {
	_, err := password.Parse(c.Hash)
	return cmp.Or(c.Name.Check(), err, c.checkGrant())
}

func (c *Credential) checkGrant() error {
	if err := c.Grant.Check(nil); err != nil {
		return fmt.Errorf("grant.%w", err)
	}
	if len(encode(c.Grant)) > largestGrant {
		return fmt.Errorf("a grant may take %d bytes as JSON", largestGrant)
	}
	return nil
}

// encode is for this package's own types, which always encode.
func encode(value any) []byte {
	encoded, _ := json.Marshal(value)
	return encoded
}
