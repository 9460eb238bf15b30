package cli

import (
	"context"
	"strings"

	"github.com/weirmq/weir/core"
)

// reloadAlways applies the configuration again at each SIGHUP and each change of
// its file, until ctx ends.
func (s server) reloadAlways(ctx context.Context, broker *core.Broker) {
	changes := make(chan struct{}, 1)
	go s.settings.Watch(ctx, func() {
		select {
		case changes <- struct{}{}:
		default:
		}
	})
	for {
		var err error
		select {
		case <-ctx.Done():
			return
		case <-changes:
			err = s.reload(ctx, broker, false)
		case <-s.hangups:
			if err := broker.ReloadCertificates(); err != nil {
				s.log.Error("SIGHUP: a listener keeps its old certificates", "error", err)
			} else {
				s.log.Info("SIGHUP: certificates reloaded")
			}
			err = s.reload(ctx, broker, true)
		}
		if err != nil && ctx.Err() == nil {
			s.log.Error("the configuration cannot be reloaded; the old one keeps running", "error", err)
		}
	}
}

// reload leaves running the extensions whose entries are the same, unless all is set.
func (s server) reload(ctx context.Context, broker *core.Broker, all bool) error {
	next, err := s.load()
	if err != nil {
		return err
	}
	options := next.Options()
	if all {
		for name, e := range options.Extensions {
			e.Revision = ""
			options.Extensions[name] = e
		}
	}
	if err := broker.Reload(ctx, options); err != nil {
		return next.Locate(err)
	}
	if keys := s.settings.NeedRestart(next); len(keys) > 0 {
		s.log.Warn("some changes take effect only at the next start", "sections", strings.Join(keys, ", "))
	}
	s.log.Info("the configuration is reloaded")
	return nil
}
