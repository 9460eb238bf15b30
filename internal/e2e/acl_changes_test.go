//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/wire"
)

const aclHeader = "package weir.authz\nimport data.weir.topics\n"

func aclFolder(rules string) fstest.MapFS {
	return fstest.MapFS{"policies/rules.rego": {Data: []byte(aclHeader + rules)}}
}

// aclMount updates a folder as Kubernetes does a mounted ConfigMap.
func aclMount(t *testing.T, folder, version, data string) {
	t.Helper()
	check(t, os.CopyFS(filepath.Join(folder, version), fstest.MapFS{"closed.yaml": {Data: []byte(data)}}))
	check(t, os.Symlink(version, filepath.Join(folder, "..data_tmp")))
	check(t, os.Rename(filepath.Join(folder, "..data_tmp"), filepath.Join(folder, "..data")))
	if err := os.Symlink("..data/closed.yaml", filepath.Join(folder, "closed.yaml")); !os.IsExist(err) {
		check(t, err)
	}
}

func (s *aclSite) testChanges(t *testing.T) {
	s.switchTo(t, aclAnonymous, aclFolder("allow := true"))
	live, offline := resume(t, s.first.Addr("mqtt"), "acl-live", false), resume(t, s.first.Addr("mqtt"), "acl-offline", false)
	for _, client := range []*wire.Client{live, offline} {
		aclExpect(t, client, "subscribe hall/#", "subscribe vault/#", "subscribe $share/g/vault/shared")
	}
	leave(offline)
	publisher := connect(t, s.last.Addr("mqtt"))
	aclExpect(t, publisher, "publish vault/before")
	expectMessage(t, live, message("vault/before", "", false))

	// Each probe is the same topic, so a cached answer must be dropped too.
	var delays []time.Duration
	change := func(want codec.Reason, edit func(folder string)) {
		t.Helper()
		start := time.Now()
		s.change(t, `the extension is reloaded" extension=acl`, func(_ int, dir string) { edit(filepath.Join(dir, "policies")) })
		eventually(t, "the change is in force", func() bool { return publisher.Offer(message("probe", "", false)).Failed() == want.Failed() })
		delays = append(delays, time.Since(start))
	}
	write := func(folder, name, rules string) {
		replaceFile(t, filepath.Join(folder, name), aclHeader+rules)
	}
	aclExpect(t, publisher, "publish probe")
	change(codec.NotAuthorized, func(folder string) {
		write(folder, "dropped.rego", `deny contains "the vault is closed" if { input.action == "subscribe"; topics.overlaps("vault/#", input.topic) }
deny contains "no probes today" if { input.topic == "probe"; not data.probes }`)
	})
	s.last.AwaitLog("no probes today")
	eventually(t, "four subscriptions have ended", func() bool { return countLogged("the vault is closed", s.nodes...) >= 4 })
	aclExpect(t, publisher, "publish vault/after", "publish vault/shared", "publish hall/a")
	expectMessage(t, live, message("hall/a", "", false))
	// What waited for it from before the change is withheld as well.
	expectMessage(t, resume(t, s.last.Addr("mqtt"), "acl-offline", true), message("hall/a", "", false))

	change(codec.Success, func(folder string) { aclMount(t, folder, "..v1", "probes: true ") })
	change(codec.NotAuthorized, func(folder string) { aclMount(t, folder, "..v2", "probes: false") })
	// The quickest shows what the broker takes; the others may show a busy machine.
	if slices.Min(delays) > 2*time.Second {
		t.Errorf("changes took %v", delays)
	}

	s.change(t, "dropped.rego:3: ", func(_ int, dir string) { write(filepath.Join(dir, "policies"), "dropped.rego", "deny if = 1") })
	aclExpect(t, publisher, "!publish probe", "publish lobby", "!subscribe vault/a")
	if got := ctl(t, s.last, "extensions", "call", "acl", "explain", "--data", `{"action": "subscribe", "topic": "#"}`); !strings.Contains(got, "the vault is closed") {
		t.Errorf("explain gives %s", got)
	}
	change(codec.Success, func(folder string) { check(t, os.Remove(filepath.Join(folder, "dropped.rego"))) })
}

func (s *aclSite) testWaysRound(t *testing.T) {
	s.switchTo(t, aclAnonymous, aclFolder(`
allow if input.client.username == "keeper"
allow if topics.covers("open/#", input.topic)
allow if [input.action, input.topic] == ["subscribe", "+/note"]
narrow := {"allow": ["open/#"]} if input.client.username != "keeper"
deny if { input.retain; input.client.username != "keeper" }
deny if { input.topic == "open/failing"; to_number(input.topic) > 0 }`))
	keeper, guest := aclLogin(t, s.first.Addr("mqtt"), "", "keeper", ""), connect(t, s.last.Addr("mqtt"))
	keeper.Publish(message("safe/note", "secret", true))
	keeper.Publish(message("open/note", "public", true))

	aclExpect(t, guest, "!subscribe safe/note", "!subscribe $share/g/safe/note", "!subscribe $share/open/safe", "!subscribe $share/g/+/note", "subscribe $share/g/open/jobs")
	aclExpect(t, guest, "subscribe +/note", "!publish open/failing")
	if got := guest.Receive(); string(got.Payload) != "public" {
		t.Errorf("got %s", wire.Describe(got))
	}
	keeper.Publish(message("safe/note", "secret", false))
	keeper.Publish(message("open/jobs", "job", false))
	for got := guest.Receive(); string(got.Payload) != "job"; got = guest.Receive() {
		// In a cluster, the retained message may also arrive live.
		if string(got.Payload) != "public" {
			t.Errorf("got %s", wire.Describe(got))
		}
	}

	keeper.Subscribe("safe/in", 1)
	keeper.Subscribe("open/in", 1)
	aliased := func(topic string) *codec.Publish {
		p := message(topic, "", false)
		p.Properties = p.Properties.AddNumber(codec.PropTopicAlias, 1)
		return p
	}
	guest.Publish(aliased("open/other"))
	for _, p := range []*codec.Publish{aliased("safe/in"), aliased(""), message("open/in", "kept", true), message("open/note", "", true)} {
		if got := guest.Offer(p); got != codec.NotAuthorized {
			t.Errorf("%s: got %v", wire.Describe(p), got)
		}
	}
	for _, will := range []codec.Will{{Topic: "safe/in"}, {Topic: "open/in", Retain: true}} {
		client := wire.Dial(t, s.last.Addr("mqtt"), codec.V5)
		client.Send(&codec.Connect{Version: codec.V5, CleanStart: true, Will: &will})
		if got := wire.Expect[*codec.Connack](client).Reason; got != codec.NotAuthorized {
			t.Errorf("the will %+v: got %v", will, got)
		}
	}
	guest.Publish(message("open/in", "last", false))
	expectMessage(t, keeper, message("open/in", "last", false))
	keeper.Publish(message("safe/note", "", true))
	keeper.Publish(message("open/note", "", true))
}
