package observe

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/internal/control"
)

const (
	// A census takes at most a hundredth of one core, however much is stored.
	censusPause = 2 * time.Second
	censusRest  = 100
	// lastSaveTime keeps an outage of storage from holding up a stop.
	lastSaveTime = time.Second
)

// Watched is what a Monitor needs of a broker.
type Watched interface {
	control.Engine
	control.Watching
	control.Settings
	NodeName() string
}

// Monitor keeps one node's history, drops and traces, and its figures under $SYS.
type Monitor struct {
	History *History
	Drops   *Drops
	Traces  *Traces
	Started time.Time

	broker Watched
	census atomic.Pointer[control.Census]
	sys    *sys
	stop   func()
}

// StartMonitor watches broker until Stop.
func StartMonitor(broker Watched, version string, log *slog.Logger) *Monitor {
	m := &Monitor{Drops: newDrops(), Traces: newTraces(broker), Started: time.Now(), broker: broker}
	m.census.Store(&control.Census{})
	m.History = newHistory(broker, broker.NodeName(), m.Share)
	m.sys = newSys(m, version)
	broker.ServeSys(m.sys.forNewcomer)
	stopObserving := broker.Observe(m.Drops.observe)

	ctx, cancel := context.WithCancel(context.Background())
	var work sync.WaitGroup
	work.Go(func() { m.countAlways(ctx) })
	work.Go(func() { m.sampleAlways(ctx) })
	work.Go(func() { m.History.saveAlways(ctx, log) })
	m.stop = sync.OnceFunc(func() {
		stopObserving()
		cancel()
		work.Wait()
		ctx, cancel := context.WithTimeout(context.Background(), lastSaveTime)
		defer cancel()
		if err := m.History.close(ctx); err != nil {
			log.Warn("the last minute of history is not saved", "error", err)
		}
	})
	return m
}

// Stop saves the last of the history, so it comes before the broker's own stop.
func (m *Monitor) Stop() { m.stop() }

func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}

func (m *Monitor) countAlways(ctx context.Context) {
	for {
		began := time.Now()
		if census, err := m.broker.Census(ctx); err == nil { // Ready tells of failing storage
			m.census.Store(&census)
		}
		if !pause(ctx, max(censusPause, censusRest*time.Since(began))) {
			return
		}
	}
}

// sampleAlways keeps to the date, so that all nodes' samples cover the same times.
func (m *Monitor) sampleAlways(ctx context.Context) {
	for pause(ctx, time.Until(time.Now().Truncate(FinestStep).Add(FinestStep))) {
		m.History.sample()
		m.sys.tick()
	}
}

// Share is a node's part of the broker's figures. The nodes' Shares add up to the
// cluster's, as only one of them counts what all have in common.
type Share struct {
	control.Stats
	Retained int64
}

// Share returns the current one.
func (m *Monitor) Share() Share {
	if m.broker.Spokesman() {
		return m.withCommon()
	}
	stats := m.broker.Stats()
	stats.BacklogBytes, stats.BacklogBudget = 0, 0
	return Share{Stats: stats}
}

func (m *Monitor) withCommon() Share {
	stats, census := m.broker.Stats(), m.census.Load()
	stats.Sessions += census.Sessions
	stats.Subscriptions += census.Subscriptions
	return Share{stats, census.Retained}
}

// Ready is the broker's.
func (m *Monitor) Ready() error { return m.broker.Ready() }

// Total adds up the counts of all causes.
func Total(counts map[control.Cause]int64) (total int64) {
	for _, count := range counts {
		total += count
	}
	return total
}
