package engine

import (
	"context"

	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

// Spokesman implements control.Watching.
func (e *Engine) Spokesman() bool { return e.ctx.Err() == nil && e.keeper.responsible() }

// Census implements control.Watching. It reads only this node's view of the Table.
func (e *Engine) Census(ctx context.Context) (census control.Census, err error) {
	each := func(space storage.Space, visit func(key, value []byte)) {
		if err != nil {
			return
		}
		err = e.serve(ctx, func(ctx context.Context) error {
			return e.config.Seams.Table.Scan(ctx, space, func(keys storage.Iterator) error {
				for more := keys.Seek(""); more && ctx.Err() == nil; more = keys.Next() {
					visit(keys.Key(), keys.Value())
				}
				return ctx.Err()
			})
		})
	}
	now := e.stamp()
	each(storage.Retained, func(_, body []byte) {
		var msg message.Message
		if msg.Parse(body) == nil && !msg.Expired(now) {
			census.Retained++
		}
	})
	if e.cluster == nil {
		return census, err
	}
	offline := map[storage.MailboxID]bool{}
	each(storage.Sessions, func(key, value []byte) {
		if id, ok := session.StoredOffline(key, value); ok {
			offline[id] = true
		}
	})
	each(storage.Routes, func(key, _ []byte) {
		if id, filter, _ := dispatch.SplitRouteKey(string(key)); filter != "" && offline[id] {
			census.Subscriptions++
		}
	})
	census.Sessions = int64(len(offline))
	return census, err
}
