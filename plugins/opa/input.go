package opa

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/weirmq/weir/sdk"
)

// Converting a client, above all its claims, costs more than a simple decision, so
// the latest are kept: this many, of up to this many bytes encoded.
const (
	keptClients     = 4096
	keptClientBytes = 4096
)

var actions = map[sdk.Action]string{sdk.Action_PUBLISH: "publish", sdk.Action_SUBSCRIBE: "subscribe"}

// inputs makes the documents that policies know as input.
type inputs struct {
	clients *lru.Cache[string, keptClient]
	// These are in every input.
	action, topic, levels, qos, retain, client *ast.Term
	actions                                    map[sdk.Action]*ast.Term
}

type keptClient struct {
	client *sdk.Client
	term   *ast.Term
}

func newInputs() *inputs {
	clients, _ := lru.New[string, keptClient](keptClients) // the size is positive
	key := ast.InternedTerm[string]
	in := &inputs{
		clients: clients, actions: map[sdk.Action]*ast.Term{},
		action: key("action"), topic: key("topic"), levels: key("levels"), qos: key("qos"), retain: key("retain"), client: key("client"),
	}
	for action, name := range actions {
		in.actions[action] = key(name)
	}
	return in
}

func (in *inputs) of(request *sdk.AuthorizeRequest, withLevels bool) (*ast.Term, error) {
	action := in.actions[request.Action]
	if action == nil || request.Client == nil {
		return nil, errors.New("the request lacks a client or a known action")
	}
	client, err := in.clientTerm(request.Client)
	if err != nil {
		return nil, err
	}
	fields := append(make([][2]*ast.Term, 0, 6),
		ast.Item(in.action, action),
		ast.Item(in.topic, ast.StringTerm(request.Topic)),
		ast.Item(in.qos, ast.InternedTerm(int(request.Qos))),
		ast.Item(in.retain, ast.InternedTerm(request.Retain)),
		ast.Item(in.client, client),
	)
	if withLevels {
		fields = append(fields, ast.Item(in.levels, stringsTerm(strings.Split(request.Topic, "/"))))
	}
	return ast.ObjectTerm(fields...), nil
}

func (in *inputs) clientTerm(client *sdk.Client) (*ast.Term, error) {
	if kept, ok := in.clients.Get(client.Id); ok && sameClient(kept.client, client) {
		return kept.term, nil
	}
	grant := client.GetGrant()
	claims, err := ast.ValueFromReader(strings.NewReader(cmp.Or(grant.GetClaims(), "{}")))
	if _, isObject := claims.(ast.Object); err != nil || !isObject {
		return nil, errors.New("the client's claims are not a JSON object")
	}
	attributes := ast.NewObject()
	for name, value := range grant.GetAttributes() {
		attributes.Insert(ast.StringTerm(name), ast.StringTerm(value))
	}
	fields := [][2]*ast.Term{
		ast.InternedItem("id", client.Id),
		ast.InternedItem("username", client.Username),
		ast.InternedItem("identity", grant.GetIdentity()),
		ast.InternedItem("type", cmp.Or(grant.GetType(), sdk.ClientType_DEVICE).String()),
		ast.InternedItem("ip", client.Ip),
		ast.InternedItem("listener", client.Listener),
		field("claims", ast.NewTerm(claims)),
		field("attributes", ast.NewTerm(attributes)),
	}
	if cert := client.Cert; cert != nil {
		var issuers []*ast.Term
		for _, issuer := range cert.Issuers {
			issuers = append(issuers, certTerm(issuer))
		}
		fields = append(fields, field("cert", certTerm(cert, field("issuers", ast.ArrayTerm(issuers...)))))
	}
	term := ast.ObjectTerm(fields...)
	if client.SizeVT() <= keptClientBytes {
		in.clients.Add(client.Id, keptClient{client.CloneVT(), term})
	}
	return term, nil
}

// sameClient compares all that clientTerm reads.
func sameClient(a, b *sdk.Client) bool {
	x, y := a.GetGrant(), b.GetGrant()
	return a.Username == b.Username && a.Ip == b.Ip && a.Listener == b.Listener && sameCert(a.Cert, b.Cert) &&
		x.GetIdentity() == y.GetIdentity() && x.GetType() == y.GetType() && x.GetClaims() == y.GetClaims() &&
		maps.Equal(x.GetAttributes(), y.GetAttributes())
}

func sameCert(a, b *sdk.Certificate) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Cn == b.Cn && a.Fingerprint == b.Fingerprint && slices.Equal(a.Sans, b.Sans) && slices.EqualFunc(a.Issuers, b.Issuers, sameCert)
}

func certTerm(cert *sdk.Certificate, more ...[2]*ast.Term) *ast.Term {
	return ast.ObjectTerm(append(more,
		ast.InternedItem("cn", cert.GetCn()),
		ast.InternedItem("fingerprint", cert.GetFingerprint()),
		field("sans", stringsTerm(cert.GetSans())),
	)...)
}

func field(name string, value *ast.Term) [2]*ast.Term { return ast.Item(ast.InternedTerm(name), value) }

func stringsTerm(texts []string) *ast.Term {
	terms, items := make([]ast.Term, len(texts)), make([]*ast.Term, len(texts))
	for i, text := range texts {
		terms[i].Value, items[i] = ast.String(text), &terms[i]
	}
	return ast.ArrayTerm(items...)
}
