package dispatch

import (
	"fmt"
	"slices"

	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/trace"
	"github.com/weirmq/weir/internal/control"
)

// TraceHits says where a message goes, also in its subscribers' traces.
func TraceHits(traces *trace.Set, msg *message.Message, hits []Hit) {
	involves := func(clientID string) bool {
		return slices.ContainsFunc(hits, func(hit Hit) bool { return hit.To.Name == clientID })
	}
	traces.NoteShared(msg.Sender.ClientID(), msg.Topic, involves, func() control.TraceEntry {
		if len(hits) == 0 {
			return trace.Decision("routed", msg, "no subscription takes it")
		}
		return trace.Decision("routed", msg, "to "+trace.List(hits, func(hit Hit) string { return fmt.Sprintf("%.100s", hit.To.Name) }))
	})
}
