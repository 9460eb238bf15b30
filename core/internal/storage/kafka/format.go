package kafka

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/weirmq/weir/core/internal/storage"
)

// formatKey holds storage.Format, in decimal, in metaSpace. Every version of Weir
// looks for it there.
const formatKey = "format"

func checkFormat(stored []byte) error {
	switch format, err := strconv.Atoi(string(stored)); {
	case err != nil || format < 1:
		return fmt.Errorf("its key %q has %.20q, which is no format version: %w", formatKey, stored, storage.ErrCorrupt)
	case format > storage.Format:
		return fmt.Errorf("a newer Weir has stored format %d, and this version reads %d: upgrade this node, or choose another cluster name", format, storage.Format)
	}
	return nil
}

// followFormat refuses topics of a newer format, and ends this writer if they get
// one later. It reports whether they have a format yet.
func (t *table) followFormat(ctx context.Context) (marked bool, err error) {
	if err := t.CatchUp(ctx, metaSpace); err != nil {
		return false, err
	}
	stored, err := t.Get(ctx, metaSpace, formatKey)
	if err != nil {
		return false, err
	}
	topic := t.anchor().topic.name
	if stored != nil {
		if err := checkFormat(stored); err != nil {
			return false, inTopic(topic, err)
		}
	}
	return stored != nil, t.Watch(t.s.ctx, metaSpace, func(change storage.Change) {
		if change.Key != formatKey || len(change.Value) == 0 {
			return
		}
		if err := checkFormat(change.Value); err != nil {
			t.lose(topic, err.Error())
		}
	})
}

// confirmFormat looks at the format again after this node's first heartbeat. A newer
// node that raises it then either sees this one among the members, or is seen by it.
func (t *table) confirmFormat(ctx context.Context, written []storage.Change) error {
	if t.confirmed.Load() || !slices.ContainsFunc(written, func(c storage.Change) bool { return c.Space == storage.Members }) {
		return nil
	}
	if err := t.CatchUp(ctx, metaSpace); err != nil {
		return err
	}
	t.confirmed.Store(true)
	return nil
}
