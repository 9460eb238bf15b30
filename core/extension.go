package core

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/node"
	"github.com/weirmq/weir/sdk"
)

// Extension says how to run an extension. What it is asked follows from the hooks
// that it declares, except that an authenticator must also be in a chain.
type Extension struct {
	// New returns an instance that has not been used. It is called for each load,
	// and the old instance drains while the new one works. Package plugins/host
	// has it for WASM modules and native plugins.
	New func() sdk.Extension
	// Config is the JSON that its Init is given.
	Config []byte
	// Files are the files and folders whose contents its Init is given, by the
	// names under which it knows them. A change in any reloads it.
	Files map[string]string
	// Program is a file that New loads. A change in it reloads the extension.
	Program string
	// Revision stands for all of this, New included. Broker.Reload leaves an
	// extension running if its Revision is the same and not empty.
	Revision string
	// Timeout bounds each call: by default 5 s, and 30 s for Deliver and Command.
	Timeout time.Duration
	// HTTP is what it may reach through the host.
	HTTP HTTPAccess

	// Topics and Events are what a sink gets, in place of those that it declares.
	Topics []string
	Events []sdk.EventKind
	// Publish are the topic filters within which it may publish.
	Publish []string
	// Paused lets a sink's backlog wait, and keeps a source from running.
	Paused bool
}

// HTTPAccess is what an extension may reach through the broker.
type HTTPAccess struct {
	// Allow lists the hosts, each as "host", "*.domain", or either with ":port",
	// "https://" or both. Empty: none.
	Allow []string
	// CAFile replaces the system's authorities.
	CAFile string
	// CertFile and KeyFile are a client certificate.
	CertFile, KeyFile string
	// Timeout bounds each request, redirects and body included: 5 s by default.
	Timeout time.Duration
	// ReplySize is the largest body in bytes: 1 MiB by default.
	ReplySize int64
}

func (o Options) extensions() map[string]extension.Config {
	configs := map[string]extension.Config{}
	for name, e := range o.Extensions {
		configs[name] = extension.Config{
			New: e.New, Config: e.Config, Files: e.Files, Program: e.Program, Revision: e.Revision, Timeout: e.Timeout, HTTP: extension.HTTP(e.HTTP),
			Topics: e.Topics, Events: e.Events, Publish: e.Publish, Paused: e.Paused,
			Authenticates: slices.ContainsFunc(o.Listeners, func(l Listener) bool { return slices.Contains(o.policy(l).Chain, name) }),
		}
	}
	return configs
}

// apply makes the extensions of o the running ones.
func (o Options) apply(ctx context.Context, set *extension.Set, broker extension.Broker, log *slog.Logger) error {
	configs := o.extensions()
	if err := set.Apply(ctx, configs, broker); err != nil {
		return asOptionErrors(err)
	}
	for _, e := range set.View().All {
		if e.Declares(sdk.Hook_AUTHENTICATE) && !configs[e.Name].Authenticates && len(o.Listeners) > 0 {
			log.Warn("this authenticator is in no auth.chain, so it is never asked", "extension", e.Name)
		}
	}
	return nil
}

func asOptionErrors(err error) error {
	switch err := err.(type) { //nolint:errorlint // each error of a join is converted in its place
	case interface{ Unwrap() []error }:
		var each []error
		for _, err := range err.Unwrap() {
			each = append(each, asOptionErrors(err))
		}
		return errors.Join(each...)
	case *extension.Error:
		return &OptionError{"extensions." + err.Name, err.Err}
	}
	return err
}

// services are the host services that need the running broker.
type services struct {
	*node.Node
	broker *Broker
}

func (s services) Publish(ctx context.Context, origin string, messages []*sdk.Message) error {
	return s.broker.publish(ctx, origin, messages)
}
