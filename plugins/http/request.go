package http

import (
	"encoding/json"
	"unicode/utf8"

	"github.com/weirmq/weir/sdk"
)

// question is the request's body.
type question struct {
	ClientID string `json:"client_id"`
	Username string `json:"username"`
	// Password is null if it is not UTF-8, which JSON would alter.
	Password        *string      `json:"password"`
	PasswordBase64  []byte       `json:"password_base64,omitempty"`
	IP              string       `json:"ip"`
	Port            uint32       `json:"port"`
	Listener        string       `json:"listener"`
	ProtocolVersion uint32       `json:"protocol_version"`
	CleanStart      bool         `json:"clean_start"`
	ServerName      string       `json:"server_name,omitempty"`
	Cert            *certificate `json:"cert,omitempty"`
	UserProperties  []property   `json:"user_properties,omitempty"`
}

type certificate struct {
	CN          string         `json:"cn"`
	SANs        []string       `json:"sans,omitempty"`
	Fingerprint string         `json:"fingerprint"`
	Issuers     []*certificate `json:"issuers,omitempty"`
}

type property struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func describe(r *sdk.AuthenticateRequest) question {
	c := r.Client
	q := question{
		ClientID: c.GetId(), Username: c.GetUsername(), IP: c.GetIp(), Port: c.GetPort(), Listener: c.GetListener(),
		ProtocolVersion: c.GetProtocolVersion(), CleanStart: r.CleanStart, ServerName: c.GetServerName(), Cert: summarize(c.GetCert()),
	}
	if utf8.Valid(r.Password) {
		q.Password = new(string(r.Password))
	} else {
		q.PasswordBase64 = r.Password
	}
	for _, pair := range r.UserProperties {
		q.UserProperties = append(q.UserProperties, property{pair.GetName(), pair.GetValue()})
	}
	return q
}

func summarize(c *sdk.Certificate) *certificate {
	if c == nil {
		return nil
	}
	summary := &certificate{CN: c.Cn, SANs: c.Sans, Fingerprint: c.Fingerprint}
	for _, issuer := range c.Issuers {
		summary.Issuers = append(summary.Issuers, summarize(issuer))
	}
	return summary
}

func (q question) encode() []byte {
	encoded, _ := json.Marshal(q) // it has only texts and numbers
	return encoded
}
