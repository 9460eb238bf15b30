package access

import (
	"bytes"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"slices"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/sdk"
)

// method returns the Authentication Method, and whether the client named one.
func (r Request) method() ([]byte, bool) {
	return r.Connect.Properties.Data(codec.PropAuthMethod)
}

// forExtension copies everything: the extension may change its request, or hold
// it after a time-out, when the connection's buffer has another use.
func (r Request) forExtension() *sdk.AuthenticateRequest {
	method, _ := r.method()
	client := Client{
		ID: r.Connect.ClientID, Username: r.Connect.Username, Version: r.Connect.Version,
		Listener: r.Peer.Listener, ServerName: r.Peer.ServerName, Remote: r.Peer.Remote,
	}
	request := &sdk.AuthenticateRequest{
		Client:           client.ForExtension(),
		Password:         bytes.Clone(r.Connect.Password),
		AuthMethod:       string(method),
		AuthData:         bytes.Clone(r.Data),
		Reauthentication: r.Reauthentication,
		CleanStart:       r.Connect.CleanStart,
	}
	request.Client.Cert = summarize(r.Peer.Chain)
	if leaf := request.Client.Cert; leaf != nil {
		leaf.Der = bytes.Clone(r.Peer.Chain[0].Raw)
		for i, issuer := range leaf.Issuers {
			issuer.Der = bytes.Clone(r.Peer.Chain[i+1].Raw)
		}
	}
	if r.Pending != nil {
		request.State, request.Step = bytes.Clone(r.Pending.state), r.Pending.step
	}
	for property := range r.Connect.Properties.All() {
		if property.ID == codec.PropUser {
			request.UserProperties = append(request.UserProperties, &sdk.Pair{Name: string(property.Name), Value: string(property.Data)})
		}
	}
	return request
}

// summarize describes a chain, leaf first. It returns nil for an empty one.
func summarize(chain []*x509.Certificate) *sdk.Certificate {
	if len(chain) == 0 {
		return nil
	}
	leaf := chain[0]
	fingerprint := sha256.Sum256(leaf.Raw)
	summary := &sdk.Certificate{
		Cn:          leaf.Subject.CommonName,
		Sans:        slices.Concat(leaf.DNSNames, leaf.EmailAddresses),
		Fingerprint: hex.EncodeToString(fingerprint[:]),
	}
	for _, ip := range leaf.IPAddresses {
		summary.Sans = append(summary.Sans, ip.String())
	}
	for _, uri := range leaf.URIs {
		summary.Sans = append(summary.Sans, uri.String())
	}
	for i := 1; i < len(chain); i++ {
		summary.Issuers = append(summary.Issuers, summarize(chain[i:i+1]))
	}
	return summary
}
