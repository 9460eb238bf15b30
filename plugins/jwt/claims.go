package jwt

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/weirmq/weir/plugins/internal/grant"
	"github.com/weirmq/weir/sdk"
)

// claims is a token's payload, with numbers as json.Number, so that a long ID
// keeps its digits.
type claims map[string]any

// find follows a path such as "realm_access.roles". A name may have dots itself,
// as in "https://example.com/site".
func (c claims) find(path string) any {
	if value, ok := c[path]; ok {
		return value
	}
	for i := range len(path) {
		if path[i] != '.' {
			continue
		}
		if inner, ok := c[path[:i]].(map[string]any); ok {
			return claims(inner).find(path[i+1:])
		}
	}
	return nil
}

// texts returns a claim's value, or those in its list. An object has none.
func (c claims) texts(path string) (texts []string) {
	value := c.find(path)
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	}
	for _, item := range items {
		switch item := item.(type) {
		case string:
			if !isList && (path == "scope" || path == "scp") { // RFC 8693, 4.2
				return strings.Fields(item)
			}
			texts = append(texts, item)
		case json.Number, bool:
			texts = append(texts, fmt.Sprint(item))
		}
	}
	return texts
}

func (c claims) facts(name string) ([]string, bool) {
	path, ok := strings.CutPrefix(name, "claims.")
	return c.texts(path), ok && path != ""
}

// moment reads a claim in seconds since the epoch. It is zero if there is none.
// The library's own reading drops fractions and overflows on large values.
func (c claims) moment(name string) (time.Time, error) {
	value, present := c[name]
	if !present {
		return time.Time{}, nil
	}
	seconds, err := strconv.ParseFloat(fmt.Sprint(value), 64)
	if err != nil || math.IsNaN(seconds) {
		return time.Time{}, fmt.Errorf("the token's %s is not a number", name)
	}
	// The broker's timers count nanoseconds in 64 bits, which reach to 2262.
	const latest = 9e9
	return time.UnixMilli(int64(math.Round(min(max(seconds, 0), latest) * 1000))), nil
}

// expiry returns when the token stops being valid, or zero if it never does.
func (c claims) expiry(leeway time.Duration) (time.Time, error) {
	now := time.Now()
	starts, err := c.moment("nbf")
	if err != nil {
		return time.Time{}, err
	}
	if now.Add(leeway).Before(starts) {
		return time.Time{}, fmt.Errorf("the token is not valid before %s; if the clocks differ, set leeway", starts.UTC().Format(time.RFC3339))
	}
	ends, err := c.moment("exp")
	if err != nil || ends.IsZero() {
		return time.Time{}, err
	}
	if !now.Before(ends.Add(leeway)) {
		return time.Time{}, fmt.Errorf("the token expired at %s", ends.UTC().Format(time.RFC3339))
	}
	return ends.Add(leeway), nil
}

// terms reads the parts of the grant that the token carries. A token without the
// claim for a permission gets no more than base allows in so many words.
func (c claims) terms(names grantClaims, base grant.Terms) (grant.Terms, error) {
	if names == (grantClaims{}) {
		return base, nil
	}
	parts := map[string]any{}
	for key, path := range map[string]string{
		"type": names.Type, "attributes": names.Attributes, "publish": names.Publish, "subscribe": names.Subscribe, "limits": names.Limits,
	} {
		if value := c.find(path); path != "" && value != nil {
			parts[key] = value
		} else if path != "" && (key == "publish" || key == "subscribe") {
			parts[key] = grant.Rules{}
		}
	}
	encoded, _ := json.Marshal(parts) // it came from JSON
	var own grant.Terms
	if err := own.UnmarshalJSON(encoded); err != nil {
		return own, fmt.Errorf("the token's claim for %w", err)
	}
	return own.Literal().Over(base), nil
}

// conditions lists for each claim the templates of which it must equal, or as a
// list contain, one. anyValue asks only that the claim be there.
type conditions map[string][]string

const anyValue = "*"

// UnmarshalJSON also takes a list of the claims that must be there.
func (c *conditions) UnmarshalJSON(data []byte) error {
	*c = conditions{}
	if bytes.HasPrefix(data, []byte("{")) {
		return grant.Decode(data, (*map[string][]string)(c))
	}
	var names []string
	err := grant.Decode(data, &names)
	for _, name := range names {
		(*c)[name] = []string{anyValue}
	}
	return err
}

func (c conditions) check() error {
	for path, templates := range c {
		var err error
		if len(templates) == 0 {
			err = errors.New(`needs a value, or "*" for any`)
		}
		for _, template := range templates {
			_, unfit := grant.ClientFacts(nil, claims(nil).facts).Expand(template)
			err = errors.Join(err, unfit)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

// unmet names a claim that does not meet its condition, if there is one.
func (c conditions) unmet(token claims, client *sdk.Client) (path string, found bool) {
	for path, templates := range c {
		met := slices.ContainsFunc(templates, func(template string) bool {
			if template == anyValue {
				return token.find(path) != nil
			}
			wanted, _ := grant.ClientFacts(client, token.facts).Expand(template) // an error leaves nothing to match
			return overlap(wanted, token.texts(path))
		})
		if !met {
			return path, true
		}
	}
	return "", false
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(text string) bool { return slices.Contains(b, text) })
}
