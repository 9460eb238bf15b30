package opa

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/weirmq/weir/sdk"
)

const questionSchema = `{"type": "object", "required": ["action", "topic"], "properties": {
"action": {"enum": ["publish", "subscribe"]}, "topic": {"type": "string"},
"qos": {"enum": [0, 1, 2]}, "retain": {"type": "boolean"},
"client": {"type": "object", "properties": {
"id": {"type": "string"}, "username": {"type": "string"}, "identity": {"type": "string"},
"type": {"enum": ["DEVICE", "APPLICATION"]}, "ip": {"type": "string"}, "listener": {"type": "string"},
"cert": {"type": "object"}, "claims": {"type": "object"},
"attributes": {"type": "object", "additionalProperties": {"type": "string"}}}}}}`

// question is what explain takes. It has the shape of a policy's input.
type question struct {
	Action, Topic string
	Levels        []string // follows from Topic
	QoS           uint32
	Retain        bool
	Client        struct {
		ID, Username, Identity, Type, IP, Listener string

		Cert       *certificate
		Claims     map[string]any
		Attributes map[string]string
	}
}

type certificate struct {
	CN, Fingerprint string
	SANs            []string
	Issuers         []*certificate
}

// parseQuestion returns the request that the broker would make.
func parseQuestion(text string) (*sdk.AuthorizeRequest, error) {
	var q question
	if err := decodeJSON(text, &q); err != nil {
		return nil, fmt.Errorf("the input does not fit: %w", err)
	}
	request := &sdk.AuthorizeRequest{Topic: q.Topic, Qos: q.QoS, Retain: q.Retain}
	for action, name := range actions {
		if name == q.Action {
			request.Action = action
		}
	}
	if shared, ok := strings.CutPrefix(q.Topic, "$share/"); ok && request.Action == sdk.Action_SUBSCRIBE {
		request.ShareGroup, request.Topic, _ = strings.Cut(shared, "/")
	}
	kind := sdk.ClientType(sdk.ClientType_value[strings.ToUpper(cmp.Or(q.Client.Type, "DEVICE"))])
	switch {
	case request.Action == sdk.Action_ACTION_UNSPECIFIED:
		return nil, fmt.Errorf("the action must be publish or subscribe, not %q", q.Action)
	case request.Action == sdk.Action_PUBLISH && strings.ContainsAny(q.Topic, "+#"):
		return nil, fmt.Errorf("%q has a wildcard, so nobody can publish to it", q.Topic)
	case !validFilter(request.Topic):
		return nil, fmt.Errorf("%q is not a topic or a filter; + and # each take a whole level, and # only the last", q.Topic)
	case q.QoS > 2:
		return nil, errors.New("the QoS must be 0, 1 or 2")
	case kind == sdk.ClientType_CLIENT_TYPE_UNSPECIFIED:
		return nil, fmt.Errorf("the client's type must be DEVICE or APPLICATION, not %q", q.Client.Type)
	}
	c, cert := q.Client, q.Client.Cert.convert()
	grant := &sdk.Grant{Identity: cmp.Or(c.Identity, c.Username, cert.GetCn()), Type: kind, Attributes: c.Attributes}
	if c.Claims != nil {
		claims, _ := json.Marshal(c.Claims) // they came from JSON
		grant.Claims = string(claims)
	}
	request.Client = &sdk.Client{Id: c.ID, Username: c.Username, Ip: c.IP, Listener: c.Listener, Cert: cert, Grant: grant}
	return request, nil
}

func (c *certificate) convert() *sdk.Certificate {
	if c == nil {
		return nil
	}
	cert := &sdk.Certificate{Cn: c.CN, Fingerprint: c.Fingerprint, Sans: c.SANs}
	for _, issuer := range c.Issuers {
		cert.Issuers = append(cert.Issuers, issuer.convert())
	}
	return cert
}
