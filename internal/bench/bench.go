// Package bench drives any MQTT broker through a workload, and accounts for
// every message at the subscribers. All clients of a run live on one goroutine.
package bench

import (
	"context"
	"errors"
	"fmt"
)

// Run connects the clients, measures, drains, and removes the sessions it made,
// also when ctx ends early. A broker that fails during the measurement gives a
// void Result rather than an error.
func Run(ctx context.Context, c Config) (*Result, error) {
	f, err := prepare(&c)
	if err != nil {
		return nil, err
	}
	var result *Result
	results, err := measure(ctx, newTraffic(f))
	if err == nil {
		result = results[0]
	}
	if c.Abandon {
		f.loop.Close()
		return result, err
	}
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

// RunMixed measures several workloads at once, on the broker of the first. It
// abandons their sessions.
func RunMixed(ctx context.Context, configs []Config) ([]*Result, error) {
	first, err := prepare(&configs[0])
	if err != nil {
		return nil, err
	}
	defer first.loop.Close()
	all := []*traffic{newTraffic(first)}
	for _, c := range configs[1:] {
		if err := c.Check(); err != nil {
			return nil, err
		}
		all = append(all, newTraffic(fleetOn(first.loop, &c, first.targets)))
	}
	return measure(ctx, all...)
}

// prepare returns an empty fleet, if the settings can work.
func prepare(c *Config) (*fleet, error) {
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
	return newFleet(c, targets)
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
