// Package x509 is the authenticator that knows a client by its TLS certificate. The
// listener has verified the chain. docs/authentication.md describes the configuration.
package x509

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/weirmq/weir/plugins/internal/answer"
	"github.com/weirmq/weir/plugins/internal/grant"
	"github.com/weirmq/weir/sdk"
)

type authenticator struct {
	Rules         []rule      `json:"rules"`
	MatchClientID bool        `json:"match_client_id"`
	Grant         grant.Terms `json:"grant"`
}

// rule decides about the certificates that meet all of its conditions.
type rule struct {
	conditions
	// Issuer must be met by one certificate above the client's.
	Issuer *conditions `json:"issuer"`
	Deny   bool        `json:"deny"`
	Grant  grant.Terms `json:"grant"`
}

// UnmarshalJSON refuses a condition without a value, as an unset variable leaves
// it: taken for absent, it would match every certificate.
func (r *rule) UnmarshalJSON(data []byte) error {
	type plain rule
	var keys map[string]any
	if err := cmp.Or(grant.Decode(data, (*plain)(r)), json.Unmarshal(data, &keys)); err != nil {
		return err
	}
	issuer, _ := keys["issuer"].(map[string]any)
	for prefix, section := range map[string]map[string]any{"": keys, "issuer.": issuer} {
		for key, value := range section {
			if value == nil {
				return fmt.Errorf("%s%s: is empty; give it a value, or leave the key out", prefix, key)
			}
		}
	}
	return nil
}

// New returns the extension.
func New() sdk.Extension { return &authenticator{} }

func (a *authenticator) Init(_ context.Context, _ sdk.Host, request *sdk.InitRequest) (*sdk.InitResponse, error) {
	if err := sdk.DecodeConfig(request.Config, a); err != nil {
		return nil, err
	}
	if err := a.Grant.Check(factsOf(nil, nil)); err != nil {
		return nil, fmt.Errorf("config.grant.%w", err)
	}
	for i := range a.Rules {
		if err := a.Rules[i].prepare(); err != nil {
			return nil, fmt.Errorf("config.rules[%d].%w", i, err)
		}
	}
	if a.Rules == nil {
		a.Rules = []rule{{}}
	}
	return &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_AUTHENTICATE}}, nil
}

func (r *rule) prepare() error {
	if err := r.Grant.Check(factsOf(nil, nil)); err != nil {
		return fmt.Errorf("grant.%w", err)
	}
	if r.Issuer != nil {
		if r.Issuer.CN == nil && r.Issuer.SAN == nil && r.Issuer.Fingerprint == nil {
			return errors.New("issuer: needs cn, san or fingerprint")
		}
		if err := r.Issuer.prepare(); err != nil {
			return fmt.Errorf("issuer.%w", err)
		}
	}
	return r.conditions.prepare()
}

func (r *rule) matches(leaf *sdk.Certificate) bool {
	return r.metBy(leaf) && (r.Issuer == nil || slices.ContainsFunc(leaf.Issuers, r.Issuer.metBy))
}

func (a *authenticator) Authenticate(_ context.Context, r *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
	leaf := r.Client.GetCert()
	if leaf == nil {
		return answer.Next("the client has no certificate"), nil
	}
	at := slices.IndexFunc(a.Rules, func(r rule) bool { return r.matches(leaf) })
	switch {
	case at < 0:
		return answer.Next(fmt.Sprintf("no rule matches the certificate of %.200q", leaf.Cn)), nil
	case a.Rules[at].Deny: // also if the client names a method, or that would get it past the rule
		return answer.Refuse(sdk.Refusal_NOT_AUTHORIZED, fmt.Sprintf("rules[%d] denies the certificate of %.200q", at, leaf.Cn)), nil
	case r.AuthMethod != "":
		return answer.OtherMethod(), nil
	}
	sans := a.Rules[at].matchingSANs(leaf)
	names := slices.Concat([]string{leaf.Cn}, sans, []string{leaf.Fingerprint})
	identity := names[max(0, slices.IndexFunc(names, func(name string) bool { return name != "" }))]
	granted, err := a.Rules[at].Grant.Over(a.Grant).For(r.Client, identity, factsOf(leaf, sans))
	if err == nil && a.MatchClientID && granted.Identity != r.Client.Id {
		return answer.Refuse(sdk.Refusal_BAD_CLIENT_ID, fmt.Sprintf("the client ID must be %.200q", granted.Identity)), nil
	}
	return answer.Allow(granted, err), nil
}
