//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/mosquitto"
	"github.com/weirmq/weir/internal/testrig/wire"
)

const aclMosquittoFile = `# Clients without a name.
topic read public/#
topic write public/guests
topic deny public/staff/#
topic read done

user root
topic #
topic $app/#

user alice
topic read public/#
topic readwrite living room/+
topic deny living room/safe
topic   write   drop/#
topic read
topic read done

pattern readwrite devices/%c/#
pattern deny devices/%c/key
pattern read users/%u/+
pattern write log-%u/%c
pattern read done

user bob smith
topic deny devices/+/config
topic devices/b/key
topic read $app/+
topic read +/+/state

user alice
topic write public/staff/alice

user plus
topic read done
`

var aclMosquittoTopics = []string{
	"public", "public/news", "public/guests", "public/staff", "public/staff/alice", "living room/lamp", "living room/safe",
	"living room/", "drop/x", "read", "devices/a", "devices/a/state", "devices/a/key", "devices/b/key", "devices/b/config",
	"devices/b/state", "devices/g/state", "devices/g/key", "users/alice/x", "users/bob smith/x", "users//x", "users/%u/x",
	"log-alice/a", "log-/g", "log-carol/c", "$app/x", "$app/x/state", "//state",
}

func (s *aclSite) testBesideMosquitto(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "acl"), []byte(aclMosquittoFile), 0o600))
	aclShell(t, dir, "weir policy import acl 2>&1")
	s.switchTo(t, aclAnonymous, os.DirFS(dir))
	want := aclSurvey(t, mosquitto.Start(t, "acl_file "+filepath.Join(dir, "acl"), "set_tcp_nodelay true").Addr)
	for i, got := range aclSurvey(t, s.first.Addr("mqtt")) {
		if got != want[i] {
			t.Errorf("\nWeir:      %s\nMosquitto: %s", got, want[i])
		}
	}
	if seen := `"g" "" "#" receives ["public" "public/news" "public/guests" "devices/g/state"]`; !slices.Contains(want, seen) {
		t.Errorf("Mosquitto does not go by the file:\n%s", strings.Join(want, "\n"))
	}
}

// aclSurvey says what each client may publish, and what it receives by each filter.
func aclSurvey(t *testing.T, address string) (findings []string) {
	root := aclLogin(t, address, "root", "root", "")
	for _, who := range [][2]string{{"g", ""}, {"a", "alice"}, {"b", "bob smith"}, {"c", "carol"}, {"+", "plus"}} {
		client := aclLogin(t, address, who[0], who[1], "")
		accepted := slices.DeleteFunc(slices.Clone(aclMosquittoTopics), func(topic string) bool {
			return client.Offer(message(topic, "", false)) == codec.NotAuthorized
		})
		findings = append(findings, fmt.Sprintf("%q %q publishes %q", who[0], who[1], accepted))
		for _, filter := range []string{"#", "devices/+/key", "public/staff/#", "$app/#", "+/+"} {
			client.Subscribe(filter, 1)
			if filter != "#" {
				client.Subscribe("done", 1)
			}
			findings = append(findings, fmt.Sprintf("%q %q %q receives %q", who[0], who[1], filter, aclDeliveries(root, client)))
			client.Unsubscribe(filter)
		}
		leave(client)
	}
	return findings
}

func aclDeliveries(from, to *wire.Client) (topics []string) {
	for _, topic := range slices.Concat(aclMosquittoTopics, []string{"done"}) {
		from.Publish(message(topic, "", false))
	}
	for got := to.Receive(); string(got.Topic) != "done"; got = to.Receive() {
		topics = append(topics, string(got.Topic))
	}
	return topics
}
