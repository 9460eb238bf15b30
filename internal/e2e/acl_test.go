//go:build unix

package e2e

import (
	"crypto/tls"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/testrig/certs"
	"github.com/weirmq/weir/internal/testrig/redis"
	"github.com/weirmq/weir/internal/testrig/weir"
	"github.com/weirmq/weir/internal/testrig/wire"
)

const (
	aclSecret    = "a-secret-of-at-least-thirty-two-bytes"
	aclAnonymous = "auth: {anonymous: true}\nacl: {policies: policies/}\n"
)

// aclSite is one node or a cluster, which goes from one configuration to the next
// by reloads. Clients subscribe on the first node and publish on the last.
type aclSite struct {
	nodes       []*weir.Broker
	first, last *weir.Broker
	// fixed is the part of each node's configuration that no reload changes.
	fixed []string
	ca    *certs.Cert
}

func TestACL(t *testing.T) {
	t.Parallel() // it mostly waits for reloads
	weir.Binary(t)
	recipes := prepareACLRecipes(t)
	run := func(t *testing.T, options ...weir.Options) *aclSite {
		site := startACLSite(t, recipes["By certificate chain"].listeners, options)
		t.Run("changes", site.testChanges) // first, since the log sums up denials when there are many
		for _, c := range aclRecipeCases {
			t.Run(c.heading, func(t *testing.T) {
				site.switchTo(t, recipes[c.heading].config, os.DirFS(recipes[c.heading].dir))
				c.try(t, site)
			})
		}
		t.Run("ways round", site.testWaysRound)
		return site
	}
	t.Run("one node", func(t *testing.T) {
		t.Parallel()
		site := run(t, weir.Options{})
		t.Run("beside Mosquitto", site.testBesideMosquitto)
	})
	t.Run("cluster", func(t *testing.T) {
		t.Parallel()
		c := sharedCluster(t, longLease, redis.Start(t))
		a, b := c.node("a"), c.node("b")
		a.Env = []string{"WEIR_ACL__RUNTIME=builtin"}
		run(t, a, b)
	})
}

func startACLSite(t *testing.T, listeners string, options []weir.Options) *aclSite {
	s := &aclSite{ca: certs.NewCA(t, "Root")}
	server := s.ca.Leaf("server")
	listeners = strings.Replace(listeners, `":8883"`, `"127.0.0.1:0"`, 1) + "  mqtt: {type: tcp, address: '127.0.0.1:0'}\n"
	for _, o := range options {
		s.fixed = append(s.fixed, listeners+strings.TrimPrefix(o.Config, weir.Listeners))
		o.Config, o.Env = s.fixed[len(s.nodes)]+aclAnonymous, append(o.Env, "JWT_SECRET="+aclSecret)
		node := weir.Prepare(t, o)
		for name, from := range map[string]string{"server.pem": server.CertFile, "server.key": server.KeyFile, "ca.pem": s.ca.CertFile} {
			check(t, os.Symlink(from, filepath.Join(node.Dir, name)))
		}
		check(t, os.Mkdir(filepath.Join(node.Dir, "policies"), 0o700))
		s.nodes = append(s.nodes, node)
	}
	weir.RestartTogether(s.nodes...)
	awaitReady(t, s.nodes...)
	s.first, s.last = s.nodes[0], s.nodes[len(s.nodes)-1]
	s.first.AwaitLog("the folder has no .rego policy")
	return s
}

// change edits each node's folder, and waits until each has logged text once more.
func (s *aclSite) change(t *testing.T, text string, edit func(i int, dir string)) {
	t.Helper()
	var before []int
	for i, node := range s.nodes {
		before = append(before, countLogged(text, node))
		edit(i, node.Dir)
	}
	for i, node := range s.nodes {
		awaitLogged(t, node, text, before[i]+1)
	}
}

// switchTo gives the nodes a configuration, and files that include a new policy folder.
func (s *aclSite) switchTo(t *testing.T, config string, files fs.FS) {
	t.Helper()
	s.change(t, `the extension is reloaded" extension=acl`, func(_ int, dir string) {
		// The policies come last and at once, or a part of them could be loaded.
		staged := t.TempDir()
		check(t, os.CopyFS(staged, files))
		entries, err := os.ReadDir(staged)
		check(t, err)
		for _, entry := range entries {
			if name := entry.Name(); name != "policies" {
				check(t, os.Rename(filepath.Join(staged, name), filepath.Join(dir, name)))
			}
		}
		check(t, os.Rename(filepath.Join(dir, "policies"), filepath.Join(staged, "old")))
		check(t, os.Rename(filepath.Join(staged, "policies"), filepath.Join(dir, "policies")))
	})
	s.change(t, "the configuration is reloaded", func(i int, dir string) {
		replaceFile(t, filepath.Join(dir, "weir.yaml"), s.fixed[i]+config+"# "+t.Name())
	})
}

// aclLogin connects with a clean session.
func aclLogin(t *testing.T, address, id, username, password string) *wire.Client {
	t.Helper()
	client := wire.Dial(t, address, codec.V5)
	client.Connect(codec.Connect{
		CleanStart: true, ClientID: id,
		HasUsername: username != "", Username: username, HasPassword: password != "", Password: []byte(password),
	})
	return client
}

func (s *aclSite) loginWith(t *testing.T, cert *certs.Cert) *wire.Client {
	t.Helper()
	conn, err := tls.Dial("tcp", s.last.Addr("fleet"), s.ca.ClientConfig(cert))
	check(t, err)
	client := wire.New(t, conn, codec.V5)
	client.Connect(codec.Connect{CleanStart: true})
	return client
}

// aclExpect tries requests such as "publish a" and "!subscribe a/#", where "!"
// means that it must be refused.
func aclExpect(t *testing.T, client *wire.Client, requests ...string) {
	t.Helper()
	for _, request := range requests {
		var got codec.Reason
		if action, topic, _ := strings.Cut(strings.TrimPrefix(request, "!"), " "); action == "publish" {
			got = client.Offer(message(topic, "", false))
		} else {
			got = client.Request(codec.Subscribe{Subscriptions: []codec.Subscription{{Filter: topic, QoS: 1}}})[0]
		}
		if refused := request[0] == '!'; refused && got != codec.NotAuthorized || !refused && got.Failed() {
			t.Errorf("%s: got %v", request, got)
		}
	}
}

func TestABrokenPolicyStopsTheStart(t *testing.T) {
	b := weir.Prepare(t, weir.Options{Config: weir.Listeners + aclAnonymous})
	check(t, os.CopyFS(b.Dir, aclFolder("\nallow if unknown")))
	p := weir.Spawn(t, b.Command())
	if code := p.Wait(); code != 1 || !strings.Contains(p.Stderr.String(), "rules.rego:4: var unknown is unsafe") {
		t.Errorf("exit code %d: %s", code, p.Stderr)
	}
}
