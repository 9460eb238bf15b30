package bench

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/weirmq/weir/internal/bench/netloop"
)

// residentSamples is how often the broker's memory is read while a backlog grows.
const residentSamples = 100

// BacklogResult is what RunBacklog measured. Rates are messages a second.
type BacklogResult struct {
	FillRate float64
	// Resident is the broker's memory at even steps of the backlog's growth.
	Resident []int64
	Rounds   []BacklogRound
}

// BacklogRound is the rates of live traffic and of the drain, apart and together.
type BacklogRound struct{ Live, Drain, LiveBesideDrain, DrainBesideLive float64 }

// backlog is the messages of a traffic whose subscribers were away.
type backlog struct {
	*traffic
	live Config
}

// RunBacklog has the publishers of stored send their Messages while its persistent
// subscribers are away. Each round then measures live alone, a stretch of the
// drain alone, and both together, each for live's Duration at most. The rest is
// drained last, and a message that is lost is an error. It abandons its sessions.
func RunBacklog(ctx context.Context, stored, live Config, rounds int) (*BacklogResult, error) {
	if err := live.Check(); err != nil {
		return nil, err
	}
	f, err := prepare(&stored)
	if err != nil {
		return nil, err
	}
	defer f.loop.Close()
	b, result := backlog{newTraffic(f), live}, &BacklogResult{}
	if err := b.fill(ctx, result); err != nil {
		return nil, fmt.Errorf("fill the backlog: %w", err)
	}
	stretch := max(b.missing()/uint64(2*rounds+1), 1)
	for range rounds {
		round, err := b.round(ctx, stretch)
		if err != nil {
			return nil, err
		}
		result.Rounds = append(result.Rounds, round)
	}
	if _, err := b.drain(ctx, b.missing(), time.Hour, b.wait); err != nil {
		return nil, err
	}
	whole := newResult(f, 0)
	whole.fill(b.traffic, sample{}, nil)
	return result, whole.Err()
}

func (b backlog) fill(ctx context.Context, result *BacklogResult) error {
	f, subscribers := b.fleet, b.config.Subscribers
	if err := f.connect(ctx); err != nil {
		return err
	}
	f.dismiss(f.clients[:subscribers])
	total := uint64(b.config.Messages * b.config.Publishers)
	b.unheard = true
	b.watch = func(time.Duration) bool {
		for uint64(len(result.Resident)) < b.acknowledged*residentSamples/total {
			s, _ := takeSample(b.config.BrokerPIDs) // a broker that has ended fails the run
			result.Resident = append(result.Resident, s.broker.Resident)
		}
		return false
	}
	if err := runTogether(ctx, b.traffic); err != nil {
		return err
	}
	if b.acknowledged < total {
		return fmt.Errorf("only %d of %d messages were acknowledged", b.acknowledged, total)
	}
	result.FillRate = ratio(float64(total), (b.last.at - b.first.at).Seconds())
	f.drop()
	f.clients = f.clients[:subscribers]
	return nil
}

func (b backlog) round(ctx context.Context, stretch uint64) (r BacklogRound, err error) {
	if r.Live, err = b.runLive(ctx, nil); err != nil {
		return r, err
	}
	if r.Drain, err = b.drain(ctx, stretch, b.live.Duration, b.wait); err != nil {
		return r, err
	}
	r.DrainBesideLive, err = b.drain(ctx, stretch, b.live.Duration, func(ctx context.Context, enough func(time.Duration) bool) (err error) {
		r.LiveBesideDrain, err = b.runLive(ctx, enough)
		return err
	})
	return r, err
}

// drain brings the subscribers back for count messages or for limit, and returns
// their rate. during runs the loop until its function says that it is enough.
func (b backlog) drain(ctx context.Context, count uint64, limit time.Duration, during func(context.Context, func(time.Duration) bool) error) (rate float64, err error) {
	f := b.fleet
	start, before := netloop.Now(), b.delivered
	if err := f.connect(ctx); err != nil {
		return 0, err
	}
	var watch stallWatch
	err = during(ctx, func(now time.Duration) bool {
		taken := b.delivered - before
		rate = ratio(float64(taken), (now - start).Seconds())
		return taken >= count || b.missing() == 0 || now-start >= limit || watch.stalled(taken+1, now) > b.config.Drain
	})
	f.dismiss(f.clients)
	f.drop()
	return rate, errors.Join(err, f.failure)
}

func (b backlog) wait(ctx context.Context, enough func(time.Duration) bool) error {
	for now := netloop.Now(); !enough(now); now = netloop.Now() {
		if err := b.fleet.turn(ctx, now, now+tick); err != nil {
			return err
		}
	}
	return nil
}

func (b backlog) runLive(ctx context.Context, enough func(time.Duration) bool) (float64, error) {
	t := newTraffic(fleetOn(b.fleet.loop, &b.live, b.fleet.targets))
	defer t.fleet.drop()
	if enough != nil {
		t.watch = func(now time.Duration) bool { return enough(now) && t.published > 0 }
	}
	results, err := measure(ctx, t)
	if err != nil {
		return 0, err
	}
	if err := results[0].Err(); err != nil {
		return 0, fmt.Errorf("live traffic: %w", err)
	}
	return results[0].DeliveriesPerSecond, nil
}
