package redis

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/testrig/certs"
	"github.com/weirmq/weir/internal/testrig/mosquitto"
	"github.com/weirmq/weir/internal/testrig/proxy"
	rig "github.com/weirmq/weir/internal/testrig/redis"
)

// leastRights are all that Weir's user needs.
const leastRights = "~weir:* +@connection +@hash +eval +evalsha +time +role +wait +info +cluster|slots +cluster|shards"

func wantRefusal(t *testing.T, o Options, parts ...string) {
	t.Helper()
	_, err := Open(t.Context(), hasty(o))
	wantError(t, err, parts...)
	if text := err.Error(); !strings.HasPrefix(text, "Redis") || strings.Contains(text, "\n") || strings.Contains(text, "secret") {
		t.Fatalf("the error is not one line about Redis without the password: %q", text)
	}
}

func TestOpenExplainsMistakes(t *testing.T) {
	t.Parallel()
	server, stopped := rig.Start(t), rig.Start(t)
	stopped.Kill()
	sentinel := server.StartSentinel()
	wantRefusal(t, at(), "no address")
	wantRefusal(t, at(stopped.Addr), stopped.Addr, "refused")
	wantRefusal(t, at(server.Addr, stopped.Addr), "several addresses")
	wantRefusal(t, at(server.StartReplica().Addr), "is a replica")
	wantRefusal(t, at(sentinel.Addr), "is a Sentinel")
	wantRefusal(t, Options{Addresses: []string{sentinel.Addr}, SentinelMaster: "other"}, `"other"`, "No such master")
	wantRefusal(t, Options{Addresses: []string{server.Addr}, DB: 99}, "DB index")
	wantRefusal(t, Options{Addresses: []string{server.Addr}, Prefix: "a{b}"}, "brace")

	o := at(server.Addr)
	server.Do("HSET", open(t, o).buckets[5].boxes, totalsField, "\x02 and anything")
	wantRefusal(t, o, "newer Weir", "format 2")
}

// onLog calls a function for each line that is logged.
type onLog func()

func (call onLog) Write(line []byte) (int, error) {
	call()
	return len(line), nil
}

func TestOpenOutwaitsAStallButNotSilence(t *testing.T) {
	t.Parallel()
	link := proxy.Start(t, rig.Shared(t))
	link.SetSilent(true)
	o := at(link.Addr)
	o.patience = time.Second + 10*time.Millisecond
	log := watch(&o)
	_, err := Open(t.Context(), o)
	wantError(t, err, "Redis", link.Addr)
	log.want(t, "trying again", 2)

	o.Logger = slog.New(slog.NewTextHandler(onLog(func() { link.SetSilent(false) }), nil))
	add(t, open(t, hasty(o)), newMailbox(), newEntries(1, 1, 10))
}

func TestTLSAndPasswords(t *testing.T) {
	t.Parallel()
	ca, port := certs.NewCA(t, "ca"), mosquitto.FreePort(t)
	leaf := ca.Leaf("redis")
	rig.Start(t, fmt.Sprintf("tls-port %d", port), fmt.Sprintf("tls-cert-file %q", leaf.CertFile), fmt.Sprintf("tls-key-file %q", leaf.KeyFile),
		fmt.Sprintf("tls-ca-cert-file %q", ca.CertFile), "requirepass secret-1", "user weir on >secret-2 "+leastRights)
	o := Options{Addresses: []string{fmt.Sprintf("127.0.0.1:%d", port)}, Prefix: "weir", DB: 3, TLS: ca.ClientConfig(ca.Leaf("weir"))}

	wantRefusal(t, o, "NOAUTH")
	o.Password = "secret-2"
	wantRefusal(t, o, "WRONGPASS")
	o.Password = "secret-1"
	m := newMailbox()
	added := add(t, open(t, o), m, newEntries(1, 3, 1000))

	o.Username, o.Password = "weir", "secret-2"
	log := watch(&o)
	s := open(t, o)
	log.want(t, "cannot be checked with CONFIG GET", 1)
	add(t, s, m, newEntries(4, 1, 1000))
	save(t, s, storage.Progress{Mailbox: m, Next: added.End})
	wantEntries(t, s, m, 0, 1)
	if usages, err := s.List(t.Context()); len(usages) != 1 || err != nil {
		t.Fatalf("listed %v, %v", usages, err)
	}
	check(t, s.Delete(t.Context(), m))

	o.Prefix = "forbidden"
	wantRefusal(t, o, "NOPERM")
	o.TLS = certs.NewCA(t, "other").ClientConfig(nil)
	wantRefusal(t, o, "certificate")
}

func TestWeakSettingsAreNamed(t *testing.T) {
	t.Parallel()
	sound := at(rig.Start(t, "maxmemory 50mb").Addr)
	quiet := watch(&sound)
	if capacity, err := open(t, sound).Capacity(t.Context()); capacity != 50<<20 || err != nil {
		t.Fatalf("Capacity is %d, %v", capacity, err)
	}
	quiet.want(t, "level=", 0)

	primary := rig.Start(t, "appendfsync everysec", "no-appendfsync-on-rewrite yes", "maxmemory-policy allkeys-lru")
	replica := primary.StartReplica("appendonly no", "min-replicas-to-write 1")
	weak := at(primary.Addr)
	log := watch(&weak)
	open(t, weak)
	for _, setting := range []string{"appendfsync", "no-appendfsync-on-rewrite", "maxmemory-policy", "min-replicas-to-write"} {
		log.want(t, "server="+primary.Addr+" setting="+setting+" ", 1)
	}
	log.want(t, "server="+replica.Addr+" setting=appendonly ", 1)
	log.want(t, "level=WARN", 5)
}
