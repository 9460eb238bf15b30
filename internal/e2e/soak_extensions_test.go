//go:build linux

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

const soakUser, soakPassword = "fleet", "every client's password"

// soakHook is the integration's target.
type soakHook struct {
	*httptest.Server
	got atomic.Pointer[func(topic string, payload []byte)]
	// paths are those that requests have come to: a node's name and its version.
	paths sync.Map
}

func newSoakHook(t *testing.T) *soakHook {
	h := &soakHook{}
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var batch []struct {
			Topic   string
			Payload []byte
		}
		if json.NewDecoder(r.Body).Decode(&batch) != nil { // it was cut short
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		for _, m := range batch {
			if m.Topic != soakProbe {
				(*h.got.Load())(m.Topic, m.Payload)
			}
		}
		h.paths.Store(r.URL.Path, nil)
	}))
	t.Cleanup(h.Close)
	return h
}

func (h *soakHook) report(got func(topic string, payload []byte)) { h.got.Store(&got) }

// configure gives a node the current version: one more user, who alone is kept from
// subscribing, and another URL for the integration.
func (s *soak) configure(n *soakNode) {
	replace := func(name, text string) {
		draft := filepath.Join(n.Dir, "draft")
		check(s.t, os.WriteFile(draft, []byte(text), 0o600))
		check(s.t, os.Rename(draft, filepath.Join(n.Dir, name)))
	}
	add := func(user string) {
		command := exec.Command(weir.Binary(s.t), "passwd", "add", filepath.Join(n.Dir, "passwords"), user)
		command.Stdin, command.Env = strings.NewReader(soakPassword+"\n"), weir.Environ()
		if output, err := command.CombinedOutput(); err != nil {
			s.t.Fatalf("%v: %s", err, output)
		}
	}
	if s.version == 0 {
		check(s.t, os.Mkdir(filepath.Join(n.Dir, "policies"), 0o700))
		add(soakUser)
	}
	add(s.newcomer())
	replace("policies/soak.rego", fmt.Sprintf("package weir.authz\nallow if input.client.username != %q\n", s.newcomer()))
	n.Options.Config = n.config(s.version)
	replace("weir.yaml", n.Options.Config)
}

func (s *soak) newcomer() string { return fmt.Sprint("newcomer-", s.version) }

// reload changes the files of all three extensions, and sees each change take effect.
// It is no outage, so the checker excuses nothing.
func (s *soak) reload() {
	s.version++
	for _, n := range s.nodes {
		s.configure(n)
	}
	s.nodes[s.random.IntN(len(s.nodes))].Process.Signal(syscall.SIGHUP)
	for _, n := range s.nodes {
		s.await(n.name+" admits the newcomer, and its policy denies it", func() bool {
			client := wire.Dial(s.t, n.address, codec.V5)
			defer client.Close()
			client.Send(soakConnect(s.newcomer(), s.newcomer(), soakPassword))
			return !wire.Expect[*codec.Connack](client).Reason.Failed() &&
				client.Request(codec.Subscribe{Subscriptions: []codec.Subscription{{Filter: soakProbe}}})[0] == codec.NotAuthorized
		})
	}
	s.awaitHook()
}

// awaitHook returns once every node has delivered to the integration's current URL.
func (s *soak) awaitHook() {
	for _, n := range s.nodes {
		s.await(n.name+" delivers to the integration", func() bool {
			_, used := s.hook.paths.Load(fmt.Sprintf("/%s/%d", n.name, s.version))
			if !used {
				s.probe()
			}
			return used
		})
	}
}
