package authtest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/weirmq/weir/plugins/basic"
	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/sdktest"
)

const quickHashes = `{"iterations":4096}`

func TestCommandsEditCredentialsForEveryNode(t *testing.T) {
	s := start(t, basic.New, nil, quickHashes, nil)
	other := start(t, basic.New, s.host, quickHashes, nil)
	alice := login("c1", "alice", hidden)
	other.expect(alice, next, "")
	equal(t, "put", s.do("put", `{"username":"alice","password":"`+hidden+`"}`), `{"username":"alice","scheme":"scram"}`)
	other.expect(alice, allow, "")

	s.do("put", `{"username":"alice","grant":{"publish":[]}}`)
	other.expectGrant(alice, &sdk.Grant{Identity: "alice", Publish: allowing()})
	s.do("put", `{"username":"alice","password":1234}`)
	other.expect(alice, deny, "is wrong")
	other.expectGrant(login("c1", "alice", "1234"), &sdk.Grant{Identity: "alice", Publish: allowing()})
	equal(t, "get", other.do("get", `{"username":"alice"}`), `{"username":"alice","scheme":"scram","grant":{"publish":{"allow":[]}}}`)

	s.do("delete", `{"username":"alice"}`)
	other.expect(login("c1", "alice", "1234"), next, "")
	s.expectProblem("get", `{"username":"alice"}`, `there is no user "alice"`)
	s.expectProblem("delete", `{"username":"alice"}`, `there is no user "alice"`)
	for input, want := range map[string]string{
		`{"username":"a"}`: "needs password", `{"password":"x"}`: "needs a user name", `{"username":"a","password":""}`: "1 to 65,535 bytes",
		`{"username":"a","password":"x","password_hash":"y"}`: "not both", `{"username":"a","password_hash":"` + hidden + `"}`: "not hashed",
		`{"username":"a\u0000b","password":"x"}`: "zero byte", `{"user":"a"}`: `unknown key "user"`, `[]`: "must hold keys",
		`{"username":"a","password":"x","grant":{"publish":"a#"}}`: "not a topic filter",
	} {
		s.expectProblem("put", input, want)
	}
	equal(t, "list", s.do("list", "{}"), `{"credentials":[]}`)
}

// listAll returns the names on each page, with a bar between pages.
func listAll(s subject, prefix string) (names string) {
	for after := ""; ; names += "|" {
		var page struct {
			Credentials []map[string]any
			Next        string
		}
		check(s.t, json.Unmarshal([]byte(s.do("list", fmt.Sprintf(`{"limit":2,"prefix":%q,"after":%q}`, prefix, after))), &page))
		for _, c := range page.Credentials {
			delete(c, "scheme")
			names += strings.NewReplacer("map", "", "username:", "", "client_id:", "@").Replace(fmt.Sprint(c))
		}
		if after = page.Next; after == "" {
			return names
		}
	}
}

func TestListPagesAlikeThroughAFileAndTheSpace(t *testing.T) {
	space, content := start(t, basic.New, nil, "{}", nil), ""
	for _, name := range [][2]string{{"b", ""}, {"a b", ""}, {"a", "z"}, {"", "x"}, {"a", ""}, {"c", ""}} {
		space.do("put", fmt.Sprintf(`{"username":%q,"client_id":%q,"password_hash":%q}`, name[0], name[1], bcryptHash))
		content += fmt.Sprintf("%s:%s:{\"client_id\":%q}\n", name[0], bcryptHash, name[1])
	}
	file := startWithFile(t, basic.New, content, "")
	for _, s := range []subject{space, file} {
		equal(t, "all", listAll(s, ""), "[@x][a]|[@z a][a b]|[b][c]")
		equal(t, "by prefix", listAll(s, "a"), "[a][@z a]|[a b]")
		equal(t, "get", s.do("get", `{"client_id":"x"}`), `{"client_id":"x","scheme":"bcrypt"}`)
		s.expectProblem("list", `{"limit":1001}`, "from 1 to 1000")
		s.expectProblem("list", `{"after":"alice"}`, `"next" of an earlier page`)
	}
	equal(t, "a file's commands", len(file.declared.Commands), 2)
	file.expectProblem("put", `{"username":"a","password":"x"}`, "weir passwd")
}

func importing(entries ...string) string {
	return `{"credentials":[` + strings.Join(entries, ",") + `]}`
}

func hashed(username string) string {
	return fmt.Sprintf(`{"username":%q,"password_hash":%q}`, username, saltedHash)
}

func TestImportReportsEveryMistakeAndStoresNothing(t *testing.T) {
	s := start(t, basic.New, nil, quickHashes, nil)
	s.expectProblem("import", importing(hashed("a"), `{"username":"b"}`, hashed("a"), `{"password":"x"}`),
		"nothing was imported", `credentials[1]: user "b"`, `credentials[2]: user "a" is also credentials[0]`, "credentials[3]: a credential needs")
	s.expectProblem("import", importing(), "1 to 10000")
	s.expectProblem("import", importing(strings.Repeat("{},", 10000)+"{}"), "1 to 10000")
	s.expectProblem("import", importing(strings.Repeat("{},", 24)+"{}"), "and 5 more")
	equal(t, "all", listAll(s, ""), "")

	equal(t, "import", s.do("import", importing(hashed("a"), `{"client_id":"b","password":"`+hidden+`"}`)), `{"imported":2}`)
	s.expect(login("c1", "a", hidden), allow, "")
	s.expect(login("b", "", hidden), allow, "")
}

// dying is a host whose writes fail after a number of them, as if the node had died.
type dying struct {
	*sdktest.Host
	writes atomic.Int32
}

func (d *dying) Put(ctx context.Context, r *sdk.PutRequest) (*sdk.PutResponse, error) {
	if d.writes.Add(-1) < 0 {
		return nil, errors.New("the disk is gone")
	}
	return d.Host.Put(ctx, r)
}

func TestImportThatDiesAtAnyWriteChangesNothing(t *testing.T) {
	survivor := start(t, basic.New, nil, quickHashes, nil)
	survivor.do("import", importing(`{"username":"b","password":"before"}`))
	for writes := range int32(5) {
		host, node := &dying{Host: survivor.host}, basic.New()
		host.writes.Store(writes)
		must(node.Init(t.Context(), host, &sdk.InitRequest{}))
		_, err := node.(sdk.Commander).Command(t.Context(), &sdk.CommandRequest{Name: "import", Input: importing(hashed("a"), hashed("b"), hashed("c"))})
		want, kept, decision := "[b]", "before", next
		if writes == 4 {
			want, kept, decision = "[a][b]|[c]", hidden, allow
		}
		equal(t, "failed", err != nil, writes < 4)
		equal(t, fmt.Sprint("after ", writes, " writes"), listAll(survivor, ""), want)
		survivor.expect(login("c1", "b", kept), allow, "")
		survivor.expect(login("c1", "c", hidden), decision, "")
	}
}

func TestImportThatCannotFinishSaysSoEarly(t *testing.T) {
	s := start(t, basic.New, nil, `{"iterations":4096,"hash_workers":1}`, nil)
	var entries []string
	for i := range 10_000 {
		entries = append(entries, fmt.Sprintf(`{"username":"u%d","password":"x","grant":{}}`, i))
	}
	// A deadline that is only declared, so that no machine is too slow or too fast.
	ctx := overdue{t.Context()}
	response, err := s.Extension.(sdk.Commander).Command(ctx, &sdk.CommandRequest{Name: "import", Input: importing(entries...)})
	check(t, err)
	if !strings.Contains(response.Problem, "import fewer at once") {
		t.Errorf("the problem is %q", response.Problem)
	}
	equal(t, "all", listAll(s, ""), "")
}

type overdue struct{ context.Context }

func (overdue) Deadline() (time.Time, bool) { return time.Now().Add(time.Second), true }

// outage is a host whose replicated space cannot be read.
type outage struct{ *sdktest.Host }

func (outage) Get(context.Context, *sdk.GetRequest) (*sdk.GetResponse, error) {
	return nil, errors.New("Kafka is down")
}

func TestOutageOfStorageIsNoBadPasswordAndSparesAFile(t *testing.T) {
	for config, decision := range map[string]sdk.Decision{"{}": unavailable, `{"file":"p"}`: allow} {
		s := subject{Extension: basic.New(), host: &sdktest.Host{}, t: t}
		must(s.Init(t.Context(), outage{s.host}, &sdk.InitRequest{Config: config, Files: map[string][]byte{"p": []byte("a:" + saltedHash)}}))
		s.expect(login("c1", "a", hidden), decision, "")
	}
}
