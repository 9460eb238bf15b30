package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/timeline"
	"github.com/weirmq/weir/internal/control"
)

const (
	// timelineKey is among the cursors.
	timelineKey = "clock"
	// An idle node notes that it is still running whenever it writes a setting, as it
	// does each minute for its history. After recordTimeEvery that takes a write of its own.
	recordTimeEvery = 90 * time.Second
)

func (e *Engine) stamp() int64 { return e.timeline.Stamp(e.config.Now()) }

func (e *Engine) stampTime() time.Time { return time.UnixMilli(e.stamp()) }

// resumeTimeline comes before a lone node takes its first stamp.
func (e *Engine) resumeTimeline(ctx context.Context) error {
	table, now := e.config.Seams.Table, e.config.Now()
	if err := table.CatchUp(ctx, storage.Cursors); err != nil {
		return err
	}
	record, err := table.Get(ctx, storage.Cursors, timelineKey)
	var jump time.Duration
	if record != nil {
		e.timeline, jump, err = timeline.Resume(record, now)
	}
	if err != nil && !e.salvage(err) {
		return fmt.Errorf("read when the broker last ran: %w", err)
	}
	switch {
	case e.timeline == nil:
		e.timeline = timeline.New(now)
	case jump == 0:
		return nil
	default:
		e.log.Warn("the system's date is before the last run, or over 180 days after it; the time in between makes nothing expire", "by", jump.Round(time.Second))
	}
	return e.writeTable(ctx, []storage.Change{e.timelineRecord()})
}

func (e *Engine) timelineRecord() storage.Change {
	return storage.Change{Space: storage.Cursors, Key: timelineKey, Value: e.timeline.Record()}
}

// recordTime adds to a checkpoint's changes. It needs k.checkpointing.
func (k *keeper) recordTime(changes []storage.Change) []storage.Change {
	e, now := k.engine, k.engine.config.Now()
	if jump := e.timeline.Follow(now); jump != 0 {
		e.log.Warn("the system's date has jumped; ages and expiry go by the time that has really passed", "by", jump.Round(time.Second))
	} else if len(changes) == 0 && now.Sub(*k.timeRecorded.Load()) < recordTimeEvery {
		return changes
	}
	return k.withTime(changes)
}

// withTime adds the time to what a lone node writes. A cluster stores none.
func (k *keeper) withTime(changes []storage.Change) []storage.Change {
	e := k.engine
	if e.timeline == nil {
		return changes
	}
	k.timeRecorded.Store(new(e.config.Now()))
	return append(changes, e.timelineRecord())
}

func shiftTimes(messages []*message.Message, millis int64) {
	for _, m := range messages {
		m.Time += millis
	}
}

// dateOf is for the answers of package session, which knows only stamps.
func (e *Engine) dateOf(stamp time.Time) time.Time {
	if stamp.IsZero() {
		return stamp
	}
	return time.UnixMilli(e.timeline.Date(stamp.UnixMilli()))
}

func (e *Engine) dateSession(d *control.SessionDetail) {
	d.Since, d.RewoundTo = e.timeline.ByPresentClock(d.Since), e.dateOf(d.RewoundTo)
	if d.Will != nil {
		d.Will.Due = e.timeline.ByPresentClock(d.Will.Due)
	}
}

func (e *Engine) dateBacklog(page *control.BacklogPage) {
	for i := range page.Messages {
		m := &page.Messages[i]
		m.Time, m.Expires = e.dateOf(m.Time), e.timeline.ByPresentClock(m.Expires)
	}
}
