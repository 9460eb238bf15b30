// Package grant is how every bundled authenticator says what a client may do: the
// `grant` section of its configuration, with placeholders that are filled in so
// that no client can widen its own permissions.
package grant

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/weirmq/weir/sdk"
)

// Terms is a grant as people write it. All its texts are templates.
type Terms struct {
	Identity   string            `json:"identity,omitempty"`
	Type       string            `json:"type,omitempty"`
	Attributes map[string]string `json:"attributes,omitempty"`
	Publish    *Rules            `json:"publish,omitempty"`
	Subscribe  *Rules            `json:"subscribe,omitempty"`
	Limits     Limits            `json:"limits,omitzero"`
}

// Rules are topic filters. A plain list of them is short for Allow.
type Rules struct {
	Allow []string `json:"allow,omitzero"`
	Deny  []string `json:"deny,omitempty"`
}

// Limits bound what a client publishes and is sent. 0 leaves the broker's own limit.
type Limits struct {
	MessagesPerSecond    uint32 `json:"messages_per_second,omitempty"`
	BytesPerSecond       uint64 `json:"bytes_per_second,omitempty"`
	MessagesOutPerSecond uint32 `json:"messages_out_per_second,omitempty"`
	BytesOutPerSecond    uint64 `json:"bytes_out_per_second,omitempty"`
}

// Decode is sdk.DecodeConfig for JSON that is not a whole configuration.
func Decode(data []byte, into any) error {
	if err := sdk.DecodeConfig(string(data), into); err != nil {
		return errors.New(strings.TrimLeft(strings.TrimPrefix(err.Error(), "config"), ".: "))
	}
	return nil
}

// UnmarshalJSON refuses unknown keys, wherever the terms come from: a misspelt
// restriction must not be lost in silence.
func (t *Terms) UnmarshalJSON(data []byte) error {
	type plain Terms
	var keys map[string]any
	if err := cmp.Or(Decode(data, (*plain)(t)), json.Unmarshal(data, &keys)); err != nil {
		return err
	}
	// Many encoders write an empty list as null, which must not mean "all".
	for key, rules := range map[string]**Rules{"publish": &t.Publish, "subscribe": &t.Subscribe} {
		if value, present := keys[key]; present && value == nil {
			*rules = &Rules{Allow: []string{}}
		}
	}
	return nil
}

// UnmarshalJSON takes a filter, a list of them, or the keys allow and deny.
func (r *Rules) UnmarshalJSON(data []byte) error {
	type plain Rules
	if bytes.HasPrefix(data, []byte("{")) {
		return Decode(data, (*plain)(r))
	}
	return Decode(data, &r.Allow)
}

// Over returns t with base filling in what t leaves open. The deny rules of both
// hold.
func (t Terms) Over(base Terms) Terms {
	t.Identity, t.Type = cmp.Or(t.Identity, base.Identity), cmp.Or(t.Type, base.Type)
	t.Publish, t.Subscribe = t.Publish.over(base.Publish), t.Subscribe.over(base.Subscribe)
	t.Limits.MessagesPerSecond = cmp.Or(t.Limits.MessagesPerSecond, base.Limits.MessagesPerSecond)
	t.Limits.BytesPerSecond = cmp.Or(t.Limits.BytesPerSecond, base.Limits.BytesPerSecond)
	t.Limits.MessagesOutPerSecond = cmp.Or(t.Limits.MessagesOutPerSecond, base.Limits.MessagesOutPerSecond)
	t.Limits.BytesOutPerSecond = cmp.Or(t.Limits.BytesOutPerSecond, base.Limits.BytesOutPerSecond)
	if own := t.Attributes; len(base.Attributes) > 0 {
		t.Attributes = maps.Clone(base.Attributes)
		maps.Copy(t.Attributes, own)
	}
	return t
}

func (r *Rules) over(base *Rules) *Rules {
	if r == nil || base == nil {
		return cmp.Or(r, base)
	}
	merged := &Rules{Allow: r.Allow, Deny: slices.Concat(base.Deny, r.Deny)}
	if merged.Allow == nil {
		merged.Allow = base.Allow
	}
	return merged
}

// Literal is for terms from a token or a server. It leaves placeholders in the
// topic rules only: a brace in a name or an attribute is just a brace.
func (t Terms) Literal() Terms {
	escape := func(text string) string { return strings.ReplaceAll(text, "{", "{{") }
	t.Identity, t.Type, t.Attributes = escape(t.Identity), escape(t.Type), maps.Clone(t.Attributes)
	for name, value := range t.Attributes {
		t.Attributes[name] = escape(value)
	}
	return t
}

// Check finds the mistakes that would show for every client. own has the
// authenticator's own placeholders, and may be nil.
func (t Terms) Check(own Facts) error {
	anyone := ClientFacts(nil, own).withExamples()
	if strings.Contains(t.Type, "{") {
		if _, err := anyone.Expand(t.Type); err != nil {
			return fmt.Errorf("type: %w", err)
		}
		t.Type = ""
	}
	_, err := t.fill(anyone, "x")
	return err
}

// For works out one client's grant. identity is the authenticator's choice, which
// holds unless the terms name another.
func (t Terms) For(client *sdk.Client, identity string, own Facts) (*sdk.Grant, error) {
	grant, err := t.fill(ClientFacts(client, own), identity)
	if err != nil {
		return nil, fmt.Errorf("grant.%w", err)
	}
	return grant, nil
}

var clientTypes = map[string]sdk.ClientType{"": 0, "device": sdk.ClientType_DEVICE, "application": sdk.ClientType_APPLICATION}

func (t Terms) fill(facts Facts, identity string) (*sdk.Grant, error) {
	grant := &sdk.Grant{Identity: identity}
	if t.Identity != "" {
		names, err := facts.Expand(t.Identity)
		if err == nil && len(names) == 0 {
			err = fmt.Errorf("the client has nothing to fill %.200q with", t.Identity)
		}
		if err != nil {
			return nil, fmt.Errorf("identity: %w", err)
		}
		grant.Identity = names[0]
	}
	facts = facts.with("identity", grant.Identity)

	kind, err := facts.join(t.Type)
	var known bool
	if grant.Type, known = clientTypes[strings.ToLower(kind)]; err != nil || !known {
		return nil, fmt.Errorf("type: %w", cmp.Or(err, fmt.Errorf("%.200q is neither device nor application", kind)))
	}
	if grant.Attributes, err = facts.attributes(t.Attributes); err != nil {
		return nil, err
	}
	if grant.Publish, err = facts.rules(t.Publish); err != nil {
		return nil, fmt.Errorf("publish: %w", err)
	}
	if grant.Subscribe, err = facts.rules(t.Subscribe); err != nil {
		return nil, fmt.Errorf("subscribe: %w", err)
	}
	if t.Limits != (Limits{}) {
		grant.Limits = &sdk.RateLimits{
			MessagesPerSecond: t.Limits.MessagesPerSecond, BytesPerSecond: t.Limits.BytesPerSecond,
			MessagesOutPerSecond: t.Limits.MessagesOutPerSecond, BytesOutPerSecond: t.Limits.BytesOutPerSecond,
		}
	}
	return grant, nil
}
