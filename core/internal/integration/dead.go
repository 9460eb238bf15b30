package integration

import (
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"time"

	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/sdk"
)

const (
	defaultPage, largestPage = 100, 1000
	// pageBytes ends a page early.
	pageBytes = 4 << 20
)

type rejection struct {
	item *item
	// place is the item's in its batch.
	place  int
	reason string
}

// bury makes dead letters of rejected items. One that has no room is dropped if the
// sink takes as much as it rejects, lest a few bad messages stop all the good ones.
// A sink that rejects more is likelier wrong than its messages, so those are held:
// they are to stay in the stream.
func (m *Manager) bury(ctx context.Context, sink string, rejections []rejection) (held []rejection, err error) {
	if len(rejections) == 0 {
		return nil, nil
	}
	if err := m.dead.burying.Take(ctx); err != nil {
		return nil, err
	}
	defer m.dead.burying.Give()
	var changes []storage.Change
	t, now, dropped := m.Ledger.of(sink), m.stamp(), 0
	m.dead.with(sink, func(s *shelf) {
		count, bytes := len(s.letters), s.bytes
		for _, r := range rejections {
			key := r.item.key()
			_, known := s.letters[key.id]
			balanced := t.spendCredit()
			if !known && (count >= m.Limits.MailboxMessages || bytes >= m.Limits.MailboxBytes) {
				if balanced {
					dropped++
				} else {
					held = append(held, r)
				}
				continue
			}
			value := letter{now, shorten(r.reason), r.item.Entry}.encode()
			if changes = append(changes, key.change(deadPrefix, sink, value)); !known {
				count, bytes = count+1, bytes+int64(len(value))
			} else if s.isMarked(key) {
				changes = append(changes, key.change(retryPrefix, sink, nil))
			}
		}
	})
	if err := m.write(ctx, changes); err != nil {
		return nil, err
	}
	if len(held) > 0 {
		m.noteTrouble(sink, "delivery failed; trying again", "the dead letters are full, so what is rejected waits; retry or delete them: "+held[0].reason)
	} else {
		m.noteTrouble(sink, "the sink rejected a message; see its dead letters", rejections[0].reason)
	}
	t.rejected.Add(int64(len(rejections) - len(held)))
	m.Drop(sink, control.DeadLettersFull, dropped)
	return held, nil
}

func (m *Manager) expireDeadLetters(ctx context.Context, sink string) error {
	before := m.stamp() - m.Limits.StreamAge.Milliseconds()
	old := m.dead.selectKeys(sink, func(_ letterID, l shelved) bool { return l.rejected < before })
	err := m.write(ctx, removalOf(sink, old))
	if err == nil {
		m.Drop(sink, control.BacklogAge, len(old))
	}
	return err
}

func notFound(what, name string) error {
	return fmt.Errorf("%s %.100q: %w", what, name, control.ErrNotFound)
}

// openShelf brings the index up to date, if there is such a sink.
func (m *Manager) openShelf(ctx context.Context, sink string) error {
	if s := m.state.Load(); s.sinks[sink] == nil && s.configured(sink, sdk.Hook_DELIVER) == nil {
		return notFound("sink", sink)
	}
	return m.catchUp(ctx, storage.Settings)
}

// readLetter returns false for one that is gone, or cannot be read.
func (m *Manager) readLetter(ctx context.Context, sink string, key letterKey) (l letter, it item, ok bool, err error) {
	var value []byte
	err = m.Engine.OnTable(ctx, func() (err error) {
		value, err = m.Seams.Table.Get(ctx, storage.Settings, key.change(deadPrefix, sink, nil).Key)
		return err
	})
	if err != nil {
		return l, it, false, err
	}
	l, unreadable := parseLetter(value)
	if unreadable == nil {
		it, unreadable = newItem(l.entry, 0)
	}
	return l, it, unreadable == nil, nil
}

// DeadLetters implements control.Integrations.
func (m *Manager) DeadLetters(ctx context.Context, sink, from string, limit int) (page []control.DeadLetter, next string, err error) {
	start := make([]byte, letterKeySize)
	if from != "" {
		start, err = hex.DecodeString(from)
	}
	switch {
	case err != nil || len(start) != letterKeySize:
		return nil, "", control.Refusal("that is no place to start from; give the next of the page before")
	case limit < 0 || limit > largestPage:
		return nil, "", control.Refusal(fmt.Sprintf("a page has 1 to %d dead letters", largestPage))
	case limit == 0:
		limit = defaultPage
	}
	if err := m.openShelf(ctx, sink); err != nil {
		return nil, "", err
	}
	first, bytes := parseLetterKey(start), 0
	for _, key := range m.dead.selectKeys(sink, func(id letterID, l shelved) bool { return first.compare(letterKey{l.time, id}) <= 0 }) {
		if len(page) == limit || bytes >= pageBytes {
			return page, hex.EncodeToString(key.bytes()), nil
		}
		l, it, ok, err := m.readLetter(ctx, sink, key)
		if err != nil {
			return nil, "", err
		}
		if ok {
			shown := m.describe(l, &it)
			m.dead.with(sink, func(s *shelf) { shown.Retrying = s.isMarked(key) })
			page, bytes = append(page, shown), bytes+len(it.Body)
		}
	}
	return page, "", nil
}

func (m *Manager) describe(l letter, it *item) control.DeadLetter {
	msg, id := it.message(), it.id()
	shown := control.DeadLetter{
		ID: hex.EncodeToString(id[:]), Rejected: time.UnixMilli(m.Timeline.Date(l.rejected)), Reason: l.reason,
		Time: time.UnixMilli(m.Timeline.Date(msg.Time)), Topic: string(msg.Topic),
	}
	if it.isEvent() {
		event := message.ParseEvent(&msg)
		shown.ClientID, shown.Username, shown.Event = event.ClientID, event.Username, eventName(event.Kind)
		return shown
	}
	view := message.ToSDK([]*message.Message{&msg})[0]
	shown.ClientID, shown.Username, shown.Payload, shown.QoS, shown.Retain = view.ClientId, view.Username, view.Payload, msg.QoS, msg.Retain
	return shown
}

// RetryDeadLetters implements control.Integrations.
func (m *Manager) RetryDeadLetters(ctx context.Context, sink string, which control.Selection) (int, error) {
	keys, err := m.selected(ctx, sink, which)
	if err != nil {
		return 0, err
	}
	marks := make([]storage.Change, len(keys))
	for i, key := range keys {
		marks[i] = key.change(retryPrefix, sink, []byte{recordVersion})
	}
	return len(keys), m.write(ctx, marks)
}

// DeleteDeadLetters implements control.Integrations.
func (m *Manager) DeleteDeadLetters(ctx context.Context, sink string, which control.Selection) (int, error) {
	keys, err := m.selected(ctx, sink, which)
	if err != nil {
		return 0, err
	}
	return len(keys), m.write(ctx, removalOf(sink, keys))
}

// selected fails unless every ID is that of a dead letter.
func (m *Manager) selected(ctx context.Context, sink string, which control.Selection) ([]letterKey, error) {
	if which.All == (len(which.IDs) > 0) {
		return nil, control.Refusal("choose either all dead letters, or some by their IDs")
	}
	if err := m.openShelf(ctx, sink); err != nil {
		return nil, err
	}
	if which.All {
		return m.dead.selectKeys(sink, func(letterID, shelved) bool { return true }), nil
	}
	var keys []letterKey
	for _, text := range which.IDs {
		known := false
		if id, err := hex.DecodeString(text); err == nil && len(id) == len(letterID{}) {
			m.dead.with(sink, func(s *shelf) {
				var l shelved
				l, known = s.letters[letterID(id)]
				keys = append(keys, letterKey{l.time, letterID(id)})
			})
		}
		if !known {
			return nil, notFound("dead letter", text)
		}
	}
	slices.SortFunc(keys, letterKey.compare)
	return slices.Compact(keys), nil
}
