package authtest

import (
	"strings"
	"testing"

	sasl "github.com/xdg-go/scram"

	"github.com/weirmq/weir/plugins/basic"
	"github.com/weirmq/weir/plugins/internal/password"
	"github.com/weirmq/weir/plugins/scram"
	"github.com/weirmq/weir/sdk"
)

var scramMethods = map[string]sasl.HashGeneratorFcn{"SCRAM-SHA-256": sasl.SHA256, "SCRAM-SHA-512": sasl.SHA512}

// conversation is a SCRAM client, with the request that it sends next.
type conversation struct {
	*sasl.ClientConversation
	request *sdk.AuthenticateRequest
}

func converse(method, username, password string) conversation {
	c := conversation{must(scramMethods[method].NewClient(username, password, "")).NewConversation(), login("c1", "", "")}
	c.request.AuthMethod, c.request.AuthData = method, []byte(must(c.Step("")))
	return c
}

// challengedBy takes the first step, and returns the salt and iterations that it showed.
func (c conversation) challengedBy(s subject) (factors string) {
	s.t.Helper()
	response := s.expect(c.request, challenge, "")
	c.request.AuthData, c.request.State = []byte(must(c.Step(string(response.AuthData)))), response.State
	c.request.Step++
	_, factors, _ = strings.Cut(string(response.AuthData), ",")
	return factors
}

func TestSCRAMProvesBothSidesOnAnyInstance(t *testing.T) {
	// SASLprep makes these two passwords one.
	content := "a,b=c:" + must(password.New([]byte("pä\u00a0ss"), 4096)) + `:{"grant":{"publish":"{username}/#"}}`
	first, second := startWithFile(t, scram.New, content, ""), startWithFile(t, scram.New, content, "")
	startWithFile(t, basic.New, content, "").expect(login("c1", "a,b=c", "pä\u00a0ss"), allow, "")
	for method := range scramMethods {
		c := converse(method, "a,b=c", "pa\u0308 ss")
		c.request.Reauthentication = method == "SCRAM-SHA-512"
		c.challengedBy(first)
		second.expectGrant(c.request, &sdk.Grant{Identity: "a,b=c", Publish: allowing("a,b=c/#")})
		must(c.Step(string(second.expect(c.request, allow, "").AuthData)))
		equal(t, "the server is proved", c.Valid(), true)

		c = converse(method, "a,b=c", hidden)
		c.challengedBy(first)
		second.expect(c.request, deny, "is wrong")
	}
}

func TestSCRAMProofCannotBeReplayed(t *testing.T) {
	s, c := startWithFile(t, scram.New, "alice:"+scramHash(), ""), converse("SCRAM-SHA-256", "alice", hidden)
	overheard := c.request.CloneVT()
	c.challengedBy(s)
	c.request.State = s.expect(overheard, challenge, "").State
	s.expect(c.request, deny, "another exchange")
}

func TestSCRAMHidesWhichUsersExist(t *testing.T) {
	content := "alice:" + scramHash() + "\nlegacy:" + pbkdf2Hash
	s := startWithFile(t, scram.New, content, "")
	if log := s.host.Log(); !strings.Contains(log, "count=1") || !strings.Contains(log, "set the password again") {
		t.Errorf("a hash that cannot serve logs %q", log)
	}
	known := converse("SCRAM-SHA-256", "alice", hidden).challengedBy(s)
	edited := start(t, scram.New, s.host, `{"file":"p"}`, files{"p": "adam:" + scramHash() + "\n" + content})
	seen := map[string]bool{known: true}
	for _, username := range []string{"mallory", "trudy", "legacy"} {
		c := converse("SCRAM-SHA-256", username, hidden)
		factors := c.challengedBy(s)
		s.expect(c.request, deny, "no SCRAM credential")
		if seen[factors] || len(factors) != len(known) || !strings.HasSuffix(factors, ",i=4096") {
			t.Errorf("%s is shown %s, and a real user %s", username, factors, known)
		}
		seen[factors] = true
		equal(t, "on another node, after an edit", converse("SCRAM-SHA-512", username, hidden).challengedBy(edited), factors)
	}
	if seen[converse("SCRAM-SHA-256", "mallory", hidden).challengedBy(startWithFile(t, scram.New, content, ""))] {
		t.Error("another broker makes up the same salt, so anyone can")
	}
}

func TestSCRAMRefusesWhatItCannotVouchFor(t *testing.T) {
	s := startWithFile(t, scram.New, "alice:"+scramHash(), "")
	for first, words := range map[string]string{
		hidden: "malformed", "n,,n=" + hidden + "=,r=abc": "malformed", "p=tls-unique,,n=alice,r=abc": "channel binding",
		"n,a=admin,n=alice,r=abc": "another user", "n,,n=alice,r=" + strings.Repeat("x", 9000): "8192 bytes",
	} {
		s.expect(&sdk.AuthenticateRequest{Client: &sdk.Client{}, AuthMethod: "SCRAM-SHA-256", AuthData: []byte(first)}, deny, words)
	}
	c := converse("SCRAM-SHA-256", "alice", hidden)
	c.request.Client.Username = "admin"
	s.expect(c.request, deny, "user names in CONNECT and in SCRAM differ")
	c.request.AuthMethod = "SCRAM-SHA-1"
	s.expect(c.request, next, "")
	s.expect(login("c1", "alice", hidden), next, "")
}

func TestSCRAMWithTheSpaceAndAClientThatWaitsToBeAsked(t *testing.T) {
	s := start(t, scram.New, nil, quickHashes, nil)
	s.expectProblem("put", hashed("alice"), "SCRAM needs")
	s.do("put", `{"username":"alice","client_id":"c1","password":"`+hidden+`"}`)
	silent := &sdk.AuthenticateRequest{Client: &sdk.Client{}, AuthMethod: "SCRAM-SHA-256"}
	equal(t, "the first challenge", len(s.expect(silent, challenge, "").AuthData), 0)
	for id, decision := range map[string]sdk.Decision{"c1": allow, "c2": deny} {
		c := converse("SCRAM-SHA-256", "alice", hidden)
		c.request.Client.Id, c.request.Step = id, 1
		c.challengedBy(s)
		s.expect(c.request, decision, "")
	}
	silent.Step = 1
	s.expect(silent, deny, "malformed")
}
