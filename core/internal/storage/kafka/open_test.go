package kafka

import (
	"testing"

	"github.com/weirmq/weir/internal/testrig/daemon"
)

func TestBadOptionsAreExplained(t *testing.T) {
	t.Parallel()
	vacant, err := daemon.FreeAddresses(1)
	must(t, err)
	c := &testCluster{name: "weir", brokers: vacant}
	for want, change := range map[string]func(*Options){
		"at least one":           func(o *Options) { o.Brokers = nil },
		"is not host:port":       func(o *Options) { o.Brokers = []string{"127.0.0.1"} },
		"cluster name":           func(o *Options) { o.Cluster = "a.b" },
		"replication":            func(o *Options) { o.Replication = -1 },
		"lower the packet size":  func(o *Options) { o.MaxRecordBytes = 200 << 20 },
		"has no name":            func(o *Options) { o.IndexDir = "" },
		"use plain":              func(o *Options) { o.SASL = SASL{"gssapi", "weir", "secret"} },
		"username and a":         func(o *Options) { o.SASL = SASL{Mechanism: "plain"} },
		"that Kafka is running:": func(*Options) {},
	} {
		_, err := c.tryOpen(t, hasty, change)
		wantError(t, err, want)
	}
}

func TestSettings(t *testing.T) {
	onSharedKafka(t, map[string]func(*testing.T, *testCluster){
		"ones that lose data are refused": refusedSettings,
		"weak ones are named, once":       weakSettings,
		"an index has one user":           sharedIndex,
	})
}

func refusedSettings(t *testing.T, c *testCluster) {
	s := c.open(t)
	openLog(t, s, "log")
	for _, wrong := range []struct{ key, value, right string }{
		{"cleanup.policy", "compact", "delete"},
		{"retention.ms", "604800000", "-1"},
		{"retention.bytes", "1000000000", "-1"},
	} {
		c.set(t, "log", settings{wrong.key: wrong.value})
		_, err := c.open(t).Log().Open(t.Context(), "log", 1)
		wantError(t, err, "Kafka", c.name+".log", "set "+wrong.key+"="+wrong.right)
		c.set(t, "log", settings{wrong.key: wrong.right})
	}

	c.set(t, "table.wills", settings{"cleanup.policy": "compact,delete"})
	_, err := c.tryOpen(t)
	wantError(t, err, c.name+".table.wills", "set cleanup.policy=compact")
	c.set(t, "table.wills", settings{"cleanup.policy": "compact"})

	_, err = c.tryOpen(t, func(o *Options) { o.Cluster, o.Replication = c.name+"-wide", 100 })
	wantError(t, err, "lower the replication")
}

func weakSettings(t *testing.T, c *testCluster) {
	c.open(t)
	c.set(t, "table.claims", settings{"unclean.leader.election.enable": "true", "delete.retention.ms": "1000", "min.insync.replicas": "1"})
	var logged journal
	c.open(t, logged.attach)
	for _, setting := range []string{"replication.factor", "min.insync.replicas", "unclean.leader.election.enable", "delete.retention.ms"} {
		if n := logged.count("setting=" + setting); n != 1 {
			t.Errorf("%s is named %d times", setting, n)
		}
	}
}

func sharedIndex(t *testing.T, c *testCluster) {
	s := c.open(t)
	_, err := c.tryOpen(t, func(o *Options) { o.IndexDir = s.options.IndexDir })
	wantError(t, err, "a folder of its own")
}
