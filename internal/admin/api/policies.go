package api

import (
	"context"
	"errors"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weirmq/weir/internal/control"
)

// Judge is embedded in the input of each route for policies.
type Judge struct {
	Extension string `query:"extension" maxLength:"1000" default:"acl" doc:"The opa extension."`
}

type policyFile struct {
	File   string `json:"file"`
	Kind   string `json:"kind" enum:"policy,data"`
	Source string `json:"source,omitempty" doc:"A policy's text."`
}

type policyQuestion struct {
	Action string `json:"action" enum:"publish,subscribe" doc:"publish or subscribe."`
	Topic  string `json:"topic" maxLength:"65535" doc:"A topic, or a filter to subscribe to."`
	QoS    int    `json:"qos,omitempty" minimum:"0" maximum:"2" doc:"The QoS that it asks for."`
	Retain bool   `json:"retain,omitempty" doc:"Whether the message is to be retained."`

	ClientID   string            `json:"client_id,omitempty" maxLength:"65535" doc:"The client's ID."`
	Username   string            `json:"username,omitempty" maxLength:"65535" doc:"The user name in its CONNECT."`
	Identity   string            `json:"identity,omitempty" maxLength:"65535" doc:"By default its user name, or else its certificate's CN."`
	Type       string            `json:"type,omitempty" enum:"device,application" doc:"A device if it is left out."`
	IP         string            `json:"ip,omitempty" maxLength:"100" doc:"Its address."`
	Listener   string            `json:"listener,omitempty" maxLength:"1000" doc:"The name of the listener that it uses."`
	Cert       *policyCert       `json:"cert,omitempty" doc:"Its certificate: cn, sans, fingerprint and issuers."`
	Claims     map[string]any    `json:"claims,omitempty" doc:"Its token's claims."`
	Attributes map[string]string `json:"attributes,omitempty" doc:"What its authenticator has said of it."`
}

// policyCert has the names that a policy sees.
type policyCert struct {
	CN          string       `json:"cn,omitempty"`
	Fingerprint string       `json:"fingerprint,omitempty"`
	SANs        []string     `json:"sans,omitempty"`
	Issuers     []policyCert `json:"issuers,omitempty"`
}

type policyDecision struct {
	Allowed      bool                `json:"allowed"`
	Reason       string              `json:"reason,omitempty"`
	Narrow       map[string][]string `json:"narrow,omitempty" doc:"The filters, under allow and deny, that a subscription is held to."`
	CacheSeconds *float64            `json:"cache_seconds,omitempty"`
	Rules        []policyRule        `json:"rules" nullable:"false" doc:"Each rule that was tried."`
	Printed      []string            `json:"printed,omitempty"`
	Input        map[string]any      `json:"input" doc:"What the policy saw."`
}

type policyRule struct {
	Rule    string      `json:"rule"`
	File    string      `json:"file"`
	Line    int         `json:"line"`
	Held    bool        `json:"held"`
	Stopped *policyLine `json:"stopped,omitempty" doc:"The furthest line that a rule which did not hold came to."`
}

type policyLine struct {
	Line int    `json:"line"`
	Text string `json:"text"`
}

func (a *api) addPolicies() {
	answer(a, route{At: "GET /policies", Command: "policies list", Summary: "List the policies and data files that this node has loaded", Columns: "file kind"},
		func(ctx context.Context, in *Judge) (page[policyFile], error) {
			var loaded struct {
				Policies  []policyFile
				DataFiles []string `json:"data_files"`
			}
			err := a.askJudge(ctx, *in, "policies", none{}, &loaded)
			files := pageOf(loaded.Policies, "", func(f policyFile) policyFile { return policyFile{f.File, "policy", f.Source} })
			for _, file := range loaded.DataFiles {
				files.Items = append(files.Items, policyFile{File: file, Kind: "data"})
			}
			return files, err
		})
	answer(a, route{At: "POST /policies/explain", Command: "policies explain", Summary: "Say whether the policies let a client publish or subscribe, and why", Reads: true},
		func(ctx context.Context, in *struct {
			Judge
			Body policyQuestion
		},
		) (decision policyDecision, err error) {
			q := in.Body
			err = a.askJudge(ctx, in.Judge, "explain", map[string]any{
				"action": q.Action, "topic": q.Topic, "qos": q.QoS, "retain": q.Retain,
				"client": map[string]any{
					"id": q.ClientID, "username": q.Username, "identity": q.Identity, "type": q.Type, "ip": q.IP, "listener": q.Listener,
					"cert": q.Cert, "claims": q.Claims, "attributes": q.Attributes,
				},
			}, &decision)
			return decision, blame("body.topic", err) // the schema has checked the rest
		})
}

func (a *api) askJudge(ctx context.Context, j Judge, command string, input, output any) error {
	err := a.askExtension(ctx, j.Extension, command, input, output)
	if errors.Is(err, control.ErrNotFound) {
		return huma.Error404NotFound("no policies are loaded (" + err.Error() + "); set acl.policies in the configuration")
	}
	return err
}
