package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/weirmq/weir/internal/bench/netloop"
)

// measure connects the clients of some traffics that share a loop, and runs those together.
func measure(ctx context.Context, all ...*traffic) ([]*Result, error) {
	before, err := takeSample(all[0].config.BrokerPIDs)
	if err != nil {
		return nil, fmt.Errorf("--pid: %w", err)
	}
	var results []*Result
	for _, t := range all {
		started := netloop.Now()
		if err := t.fleet.connect(ctx); err != nil {
			return nil, fmt.Errorf("connect to %s: %w", strings.Join(t.fleet.urls(), " and "), err)
		}
		results = append(results, newResult(t.fleet, netloop.Now()-started))
	}
	failure := runTogether(ctx, all...)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	for i, t := range all {
		results[i].fill(t, before, failure)
	}
	return results, nil
}

// runTogether returns once every traffic is over, or a connection fails.
func runTogether(ctx context.Context, all ...*traffic) error {
	for _, t := range all {
		if err := t.start(); err != nil {
			return err
		}
	}
	err := exchange(ctx, all)
	for _, t := range all {
		err = errors.Join(err, t.stopSending())
	}
	return err
}

func exchange(ctx context.Context, all []*traffic) error {
	for {
		now, deadline, allOver := netloop.Now(), time.Duration(math.MaxInt64), true
		for _, t := range all {
			if t.fleet.failure != nil {
				return t.fleet.failure
			}
			next, over, err := t.step(now)
			if err == nil {
				err = t.fleet.tend(ctx, now)
			}
			if err != nil {
				return err
			}
			deadline, allOver = min(deadline, next, t.fleet.nextTick), allOver && over
		}
		if allOver {
			return nil
		}
		if err := all[0].fleet.loop.Poll(deadline); err != nil {
			return err
		}
	}
}
