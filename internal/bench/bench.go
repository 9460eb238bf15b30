// Package bench drives any MQTT broker through a workload, and accounts for
// every message at the subscribers. All clients of a run live on one goroutine.
package bench

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/weirmq/weir/internal/bench/netloop"
)

// Run connects the clients, measures, drains, and removes the sessions it made,
// also when ctx ends early. A broker that fails during the measurement gives a
// void Result rather than an error.
func Run(ctx context.Context, c Config) (*Result, error) {
	if err := c.Check(); err != nil {
		return nil, err
	}
	targets, err := c.targets()
	if err != nil {
		return nil, err
	}
	if err := c.checkDescriptors(); err != nil {
		return nil, err
	}
	before, err := takeSample(c.BrokerPIDs)
	if err != nil {
		return nil, fmt.Errorf("--pid: %w", err)
	}
	f, err := newFleet(&c, targets)
	if err != nil {
		return nil, err
	}
	result, err := measure(ctx, f, before)
	f.leave()

	removal := removeSessions(context.WithoutCancel(ctx), f)
	switch {
	case removal == nil || f.accepted == 0:
		return result, err
	case err != nil:
		return nil, errors.Join(err, removal)
	default:
		result.Warnings = append(result.Warnings, removal.Error())
		return result, nil
	}
}

func measure(ctx context.Context, f *fleet, before sample) (*Result, error) {
	t := newTraffic(f)
	started := netloop.Now()
	if err := f.connect(ctx); err != nil {
		return nil, fmt.Errorf("connect to %s: %w", strings.Join(f.urls(), " and "), err)
	}
	result := newResult(f, netloop.Now()-started)
	failure := t.run(ctx)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	result.fill(t, before, failure)
	return result, nil
}

// removeSessions connects once more under each persistent client ID, asking for
// a clean session: the one way to end a session that every version has.
func removeSessions(ctx context.Context, old *fleet) error {
	config := *old.config
	config.Progress = nil
	f, err := newFleet(&config, old.targets)
	if err == nil {
		defer f.leave()
		for _, c := range old.clients[:old.dialed] {
			if c.persistent {
				f.add(&client{id: c.id})
			}
		}
		err = f.connect(ctx)
	}
	if err != nil {
		return fmt.Errorf("persistent sessions may be left on the broker: %w", err)
	}
	return nil
}
