package redis

import (
	"context"
	"strings"

	"github.com/redis/rueidis"
)

// rule is a setting that a guarantee depends on.
type rule struct {
	setting, want string
	// weak is nil if any other value than want is weak.
	weak func(value string) bool
	risk string
}

var serverRules = []rule{
	{"appendonly", "yes", nil, "a restart of Redis loses the messages that wait for persistent sessions"},
	{"appendfsync", "always", nil, "a power cut loses messages that were acknowledged"},
	{"no-appendfsync-on-rewrite", "no", nil, "a power cut during a rewrite loses messages that were acknowledged"},
	// The volatile policies evict only keys that expire, which none of these do.
	{"maxmemory-policy", "noeviction", func(value string) bool { return strings.HasPrefix(value, "allkeys") }, "a full Redis deletes mailboxes"},
}

var replicationRule = rule{
	"min-replicas-to-write", "1 or more", func(value string) bool { return value == "0" },
	"a primary that is cut off from its replicas goes on confirming writes, which a failover loses",
}

// audit warns of weak settings, on the replicas too: they may be promoted.
func (s *Store) audit(ctx context.Context, o Options) {
	ctx, cancel := context.WithTimeout(ctx, 3*s.patience)
	defer cancel()
	primaries, err := s.primaries(ctx)
	if err != nil {
		s.warnUnchecked(strings.Join(o.Addresses, ","), err)
	}
	for _, primary := range primaries {
		// Open has just had an answer to ROLE from each.
		replicas, _ := parseRole(primary.Do(ctx, primary.B().Role().Build()))
		rules := serverRules
		if len(replicas) > 0 || o.SentinelMaster != "" {
			rules = append([]rule{replicationRule}, rules...)
		}
		for address := range primary.Nodes() {
			s.auditServer(ctx, primary, address, rules)
		}
		for _, address := range replicas {
			s.auditReplica(ctx, o, address, rules)
		}
	}
}

func (s *Store) auditReplica(ctx context.Context, o Options, address string, rules []rule) {
	o.Addresses, o.SentinelMaster = []string{address}, ""
	options := clientOptions(o)
	options.ForceSingleClient = true
	replica, err := rueidis.NewClient(options)
	if replica != nil {
		defer replica.Close()
	}
	if err != nil {
		s.warnUnchecked(address, err)
		return
	}
	s.auditServer(ctx, replica, address, rules)
}

func (s *Store) auditServer(ctx context.Context, server rueidis.Client, address string, rules []rule) {
	for _, r := range rules {
		values, err := server.Do(ctx, server.B().ConfigGet().Parameter(r.setting).Build()).AsStrMap()
		if err != nil {
			s.warnUnchecked(address, err)
			return
		}
		if value := values[r.setting]; r.weak == nil && value != r.want || r.weak != nil && r.weak(value) {
			s.log.Warn("a Redis setting weakens a guarantee", "server", address, "setting", r.setting, "value", value, "want", r.want, "risk", r.risk)
		}
	}
}

func (s *Store) warnUnchecked(address string, err error) {
	var wanted []string
	for _, r := range serverRules {
		wanted = append(wanted, r.setting+" "+r.want)
	}
	s.log.Warn("Redis's settings cannot be checked with CONFIG GET", "server", address, "want", strings.Join(wanted, ", "), "error", err)
}
