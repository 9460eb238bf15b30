package engine

import (
	"context"
	"slices"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/storage"
)

// A lead that dies may have delivered anything up to the log's end. A node drops the
// QoS 0 messages that it has had, but a reader that has moved may have had them on
// another, and QoS 0 must not come twice (MQTT-4.3.1).

// findDoubt notes where the log ends, if the last lead is no more.
func (l *lead) findDoubt(ctx context.Context) error {
	last := l.mirror.Lead(l.index).Node
	if last == 0 {
		return nil
	}
	if err := l.env.CatchUp(ctx, storage.Members); err != nil || l.members.Alive(last) {
		return err
	}
	end, err := l.engine.partitions[l.index].log.End(ctx)
	if err == nil {
		l.doubted.Store(end)
	}
	return err
}

// awaitCertainty delays a handover, as the next lead would have no doubt. It gives
// up on a dispatch that is stuck.
func (l *lead) awaitCertainty() {
	ctx, cancel := context.WithTimeout(l.engine.ctx, defaultLease)
	defer cancel()
	_ = l.engine.partitions[l.index].dispatched.Await(ctx, l.doubted.Load())
}

// withoutRepeats returns d's transient messages, less those in doubt that are older
// than their reader's presence.
func (l *lead) withoutRepeats(d *dispatch.Delivery, reader dispatch.Sighting) []storage.Entry {
	certain := message.Position(l.doubted.Load(), 0)
	if len(d.Transient) == 0 || d.Transient[0].Position >= certain {
		return d.Transient
	}
	return slices.DeleteFunc(slices.Clone(d.Transient), func(e storage.Entry) bool {
		var msg message.Message
		return e.Position < certain && msg.Parse(e.Body) == nil && msg.Time <= reader.Heard
	})
}
