package conformance

import (
	"context"
	"testing"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/storage"
)

var garbage = []byte("\xffnot one of Weir's records")

// An unreadable record is reported and stops nothing else, now or at the next start.
func TestUnreadableRecordStopsNothingElse(t *testing.T) {
	ctx := context.Background()
	toLogs := func(b *broker, names ...string) {
		for _, name := range names {
			partitions, err := b.site.own.kafka.Log().Open(ctx, name, 1)
			b.must("open a log", err)
			for _, p := range partitions {
				_, err = p.Append(ctx, [][]byte{garbage})
				b.must("append", err)
			}
		}
	}
	each(t, map[string]func(*broker){
		"log":   func(b *broker) { toLogs(b, messageLog) },
		"inbox": func(b *broker) { toLogs(b, inboxOf(b.writers()[0]), inboxOf(b.writers()[1])) },
		"table": func(b *broker) {
			for space := storage.Sessions; space <= storage.Claims; space++ {
				for _, key := range []string{"odd", "an odd key that is longer than an ID"} {
					b.must("write", b.site.table().Write(ctx, []storage.Change{{Space: space, Key: key, Value: garbage}}))
				}
			}
		},
	}, func(t *testing.T, spoil func(*broker)) {
		b := startCluster(t, setup{})
		b.site.spent = true
		listeners := []*client{b.subscriber(v5, b.at(0, "near"), "a", 1), b.subscriber(v5, b.at(1, "far"), "a", 1, persistent)}
		spoil(b)
		b.publisher().Publish(retained("a", "after", 1))
		for _, c := range listeners {
			c.expect(message("a", "after", 1))
			c.expectQuiet()
		}
		b.await("the record is reported", func() bool { return b.logged.has("cannot be read") })
		b.advance(longAfter)
		b.stopNode(0)
		b.addNode(0)
		b.subscriber(v5, b.at(0, "latecomer"), "#", 1).expect(retained("a", "after", 1))
		b.must("be ready", b.engine.Ready())
	})
}

// A session that cannot be read refuses only its own client, and a clean start mends it.
func TestUnreadableSessionCanBeStartedClean(t *testing.T) {
	b := startCluster(t, setup{})
	b.subscriber(v5, "victim", "a", 1, persistent).disconnect()
	b.restart()
	b.must("write", b.site.table().Write(t.Context(), []storage.Change{{Space: storage.Sessions, Key: "victim", Value: garbage}}))
	b.expectRefused(codec.UnspecifiedError, hello(v5, "victim", persistent))
	b.subscriber(v5, "victim", "b", 1, persistent, cleanStart).disconnect()
	b.publisher().publishAll([]*codec.Publish{message("a", "unheard", 1), message("b", "heard", 1)})
	b.resume(v5, "victim").expect(message("b", "heard", 1))
}
