package observe

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/weirmq/weir/internal/control"
)

// What a History covers.
const (
	FinestStep  = 10 * time.Second
	LongestSpan = 7 * 24 * time.Hour

	// recentSpan is how long the finest samples are kept, in memory.
	recentSpan = time.Hour
	// mostUnsaved is how many minutes wait out an outage of storage.
	mostUnsaved   = 24 * 60
	historyPrefix = "history/"
)

// History is a node's figures over time. Its minutes are among the settings, where
// every node finds them: one record for each hour and node.
type History struct {
	settings control.Settings
	node     string
	share    func() Share
	due      chan struct{}

	mu sync.Mutex
	// last and lastMinute are the readings at which the open samples began.
	last, lastMinute Sample
	recent, unsaved  Samples
}

func newHistory(settings control.Settings, node string, share func() Share) *History {
	first := reading(time.Now(), share())
	return &History{settings: settings, node: node, share: share, due: make(chan struct{}, 1), last: first, lastMinute: first}
}

// hourKey sorts before the keys of that hour's records.
func hourKey(millis int64) string {
	return fmt.Sprintf("%s%08d/", historyPrefix, millis/time.Hour.Milliseconds())
}

func (h *History) sample() {
	h.mu.Lock()
	defer h.mu.Unlock()
	now := reading(time.Now(), h.share())
	h.recent, h.last = extend(h.recent, now.since(h.last), int(recentSpan/FinestStep)), now
	if minute := time.Minute.Milliseconds(); now.End/minute != h.lastMinute.End/minute {
		h.endMinute(now)
		select {
		case h.due <- struct{}{}:
		default:
		}
	}
}

func (h *History) endMinute(now Sample) {
	h.unsaved, h.lastMinute = extend(h.unsaved, now.since(h.lastMinute), mostUnsaved), now
}

// extend keeps the newest, in order also after the date has been set back.
func extend(all Samples, s Sample, most int) Samples {
	if s.End <= s.Start {
		return all
	}
	all = slices.DeleteFunc(all, func(old Sample) bool { return old.Start >= s.Start })
	return append(all[max(0, len(all)+1-most):], s)
}

// Recent returns the finest samples that end after from, up to this moment.
func (h *History) Recent(from time.Time) Samples {
	h.mu.Lock()
	defer h.mu.Unlock()
	all := append(slices.Clone(h.recent), reading(time.Now(), h.share()).since(h.last))
	return slices.DeleteFunc(all, func(s Sample) bool { return s.End <= from.UnixMilli() })
}

// saveAlways writes once a minute. Every other write may go to deleting an old
// record, as the next save makes up for it.
func (h *History) saveAlways(ctx context.Context, log *slog.Logger) {
	for {
		select {
		case <-h.due:
		case <-ctx.Done():
			return
		}
		var (
			deleted bool
			err     error
		)
		if time.Now().Minute()%2 == 1 {
			deleted, err = h.deleteOld(ctx)
		}
		if !deleted && err == nil {
			err = h.save(ctx)
		}
		if err != nil && ctx.Err() == nil {
			log.Warn("the history is not saved; trying again in a minute", "error", err)
		}
	}
}

// deleteOld picks at random, so that the nodes do not all delete the same.
func (h *History) deleteOld(ctx context.Context) (deleted bool, err error) {
	const candidates = 256
	var old []string
	kept := hourKey(time.Now().Add(-LongestSpan).UnixMilli())
	err = h.settings.ReadSettings(ctx, historyPrefix, func(key, _ []byte) bool {
		if string(key) >= kept {
			return false
		}
		old = append(old, string(key))
		return len(old) < candidates
	})
	if err != nil || len(old) == 0 {
		return false, err
	}
	return true, h.settings.WriteSetting(ctx, old[rand.IntN(len(old))], nil)
}

func (h *History) save(ctx context.Context) error {
	for {
		h.mu.Lock()
		hour := slices.Clone(h.unsaved)
		h.mu.Unlock()
		if len(hour) == 0 {
			return nil
		}
		key := hourKey(hour[0].Start)
		hour = slices.DeleteFunc(hour, func(s Sample) bool { return hourKey(s.Start) != key })
		if err := h.addToRecord(ctx, key+h.node, hour); err != nil {
			return err
		}
		h.mu.Lock()
		h.unsaved = slices.DeleteFunc(h.unsaved, func(s Sample) bool { return slices.Contains(hour, s) })
		h.mu.Unlock()
	}
}

// addToRecord can be repeated after a write whose outcome is unknown.
func (h *History) addToRecord(ctx context.Context, key string, more Samples) error {
	var stored Samples
	err := h.settings.ReadSettings(ctx, key, func(found, value []byte) bool {
		if string(found) == key {
			stored, _ = decodeSamples(value) // an unreadable hour is begun anew
		}
		return false
	})
	if err != nil {
		return err
	}
	stored = slices.DeleteFunc(stored, func(s Sample) bool { return s.Start >= more[0].Start })
	return h.settings.WriteSetting(ctx, key, append(stored, more...).Encode())
}

func (h *History) close(ctx context.Context) error {
	h.mu.Lock()
	h.endMinute(reading(time.Now(), h.share()))
	h.mu.Unlock()
	return h.save(ctx)
}

// Stored visits every node's records from a time on, also those of nodes that have left.
func (h *History) Stored(ctx context.Context, from time.Time, visit func(node string, encoded []byte) error) error {
	first := hourKey(from.UnixMilli())
	var failed error
	err := h.settings.ReadSettings(ctx, first, func(key, value []byte) bool {
		if !bytes.HasPrefix(key, []byte(historyPrefix)) || len(key) < len(first) {
			return false
		}
		failed = visit(string(key[len(first):]), value)
		return failed == nil
	})
	if err != nil {
		return err
	}
	return failed
}
