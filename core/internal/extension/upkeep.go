package extension

import (
	"cmp"
	"time"

	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/sdk"
)

// pollInterval is how often files are looked at. Polling also sees a swapped
// symbolic link and a network file system, which notifications miss.
const pollInterval = 250 * time.Millisecond

func (e *Extension) tickAlways() {
	if !e.Declares(sdk.Hook_TICK) {
		return
	}
	interval := max(shortestTick, cmp.Or(time.Duration(e.Declared.TickIntervalMs)*time.Millisecond, defaultTick))
	for {
		health, err := call(e.life, e, sdk.Hook_TICK, sdk.Ticker.Tick, &sdk.TickRequest{})
		switch {
		case e.life.Err() != nil:
		case err != nil:
			e.record.noteHealth("Tick failed: " + err.Error())
		default:
			e.record.noteHealth(health.GetProblem())
		}
		if flow.Sleep(e.life, interval) != nil {
			return
		}
	}
}

// watchFiles reloads the extension once its files have changed and then stayed
// the same for one poll, so that a file is not read while it is being written.
func (e *Extension) watchFiles() {
	paths := e.config.watched()
	if len(paths) == 0 {
		return
	}
	tried, last := e.stamp, e.stamp
	for flow.Sleep(e.life, pollInterval) == nil {
		now := stampOf(paths)
		if now == last && now != tried {
			tried = now
			e.reload()
		}
		last = now
	}
}

func (e *Extension) reload() {
	next, err := e.set.load(e.life, e.config, e.host.broker, e.record)
	if err != nil {
		if e.life.Err() == nil {
			e.record.noteFailedReload(err)
		}
		return
	}
	if !e.set.change(func(running map[string]*Extension) bool {
		current := running[e.Name] == e
		running[e.Name] = next
		return current
	}) {
		_ = closeAll([]*Extension{next}) // it was never used
	}
}
