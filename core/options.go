package core

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/group"
	"github.com/weirmq/weir/core/internal/limits"
)

// Options configure a Broker. The zero value is a broker with no listener.
type Options struct {
	// DataDir is where all state is kept: weir-data by default. A cluster's node
	// keeps only an index there, which it rebuilds at each start.
	DataDir string
	// Cluster is nil for a broker of one node.
	Cluster   *Cluster
	Listeners []Listener
	// Auth applies to the listeners that have none of their own.
	Auth Auth
	// Extensions have names of your choosing, by which Auth refers to them.
	Extensions map[string]Extension
	// Applications are the client IDs of APPLICATION clients, unless an
	// authenticator says otherwise. A * stands for any characters.
	Applications []string
	// AllowIdentityChange lets a client take over, resume or wipe a persistent
	// session that another identity left under its client ID.
	AllowIdentityChange bool
	// SharedStrategy is how a shared group picks a member: "round_robin" or
	// "by_publisher". By default it is the latter for a group that a persistent
	// APPLICATION client founded.
	SharedStrategy string
	Limits         Limits
	Rates          Rates
	// Salvage starts the broker although stored data is damaged. What cannot be
	// read is logged and passed over.
	Salvage bool
	// Logger is slog's default by default.
	Logger *slog.Logger

	// Only this package's benchmarks replace the disk and the limit on open files.
	files     vfs.FS
	openFiles uint64
}

// Auth says who may connect. With neither field set, anyone may on loopback, and
// a listener beyond loopback is an error.
type Auth struct {
	// Chain names the extensions to ask. The first answer other than next decides.
	Chain []string
	// Anonymous lets in the clients for which the Chain has no answer.
	Anonymous bool
}

// OptionError is a mistake in Options.
type OptionError struct {
	// Key names the option as a configuration file does: limits.packet_size.
	Key string
	Err error
}

func (e *OptionError) Error() string { return e.Key + ": " + e.Err.Error() }

func (e *OptionError) Unwrap() error { return e.Err }

// reporter takes the mistakes under one key.
type reporter func(key string, err error)

func (r reporter) under(section string) reporter {
	return func(key string, err error) { r(section+"."+key, err) }
}

func (r reporter) unless(ok bool, key, format string, args ...any) {
	if !ok {
		r(key, fmt.Errorf(format, args...))
	}
}

// Check returns every mistake in o, each an *OptionError, joined. It reads the
// files that o names, and binds and writes nothing.
func (o Options) Check() error {
	var errs []error
	report := reporter(func(key string, err error) { errs = append(errs, &OptionError{key, err}) })

	limits.Check(limits.Limits(o.Limits), report.under("limits"))
	limits.CheckRates(limits.Rates(o.Rates), report.under("rates"))
	if o.Cluster != nil {
		o.Cluster.check(report.under("cluster"))
		report.unless(o.Limits.PacketSize <= largestClusterPacket, "limits.packet_size",
			"%d bytes cannot pass through Kafka: in a cluster, use at most %d MiB", o.Limits.PacketSize, largestClusterPacket>>20)
	}
	switch group.Strategy(o.SharedStrategy) {
	case group.ByClientType, group.RoundRobin, group.ByPublisher:
	default:
		report("shared.strategy", fmt.Errorf("%q is unknown: use %s or %s", o.SharedStrategy, group.RoundRobin, group.ByPublisher))
	}
	extensions := o.extensions()
	for _, name := range slices.Sorted(maps.Keys(extensions)) {
		extensions[name].Check(report.under("extensions." + name))
		report.unless(name != "" && name != embedder, "extensions."+name, "the name is reserved; choose another")
	}
	o.checkChain("auth.chain", o.Auth, report)
	for i := range o.Listeners {
		o.checkListener(i, report)
	}
	return errors.Join(errs...)
}

func (o Options) checkChain(key string, auth Auth, report reporter) {
	for _, name := range auth.Chain {
		if _, ok := o.Extensions[name]; !ok {
			report(key, fmt.Errorf("%q is not an extension: add it under extensions, or remove it here", name))
		}
	}
}

func (o Options) checkListener(i int, report reporter) {
	l := o.Listeners[i]
	key := "listeners." + l.Name
	if l.Name == "" || slices.ContainsFunc(o.Listeners[:i], func(other Listener) bool { return other.Name == l.Name }) {
		report("listeners", fmt.Errorf("the name %q is empty or taken: give each listener its own", l.Name))
	}
	if l.Auth != nil {
		o.checkChain(key+".auth.chain", *l.Auth, report)
	}
	if err := l.transport().Check(); err != nil {
		bad := l.optionError(err)
		report(bad.Key, bad.Err)
	} else if policy := o.policy(l); len(policy.Chain) == 0 && !policy.Anonymous {
		report(key+".address", fmt.Errorf(
			"%q reaches beyond this machine, and nothing says who may connect: set auth.chain, or auth.anonymous: true to let anyone in", l.Address))
	}
}

func (o Options) logger() *slog.Logger { return cmp.Or(o.Logger, slog.Default()) }

// nodeName is empty for a lone node.
func (o Options) nodeName() string {
	if o.Cluster == nil {
		return ""
	}
	return o.Cluster.withDefaults().NodeID
}

func (o Options) access() access.Config {
	c := access.Config{Listeners: map[string]access.Policy{}, Applications: o.Applications, AllowIdentityChange: o.AllowIdentityChange}
	for _, l := range o.Listeners {
		c.Listeners[l.Name] = o.policy(l)
	}
	return c
}

func (o Options) policy(l Listener) access.Policy {
	auth := o.Auth
	if l.Auth != nil {
		auth = *l.Auth
	}
	return access.Policy{Chain: auth.Chain, Anonymous: auth.Anonymous || len(auth.Chain) == 0 && isLoopback(l.Address)}
}
