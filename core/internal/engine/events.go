package engine

import (
	"strings"

	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/sdk"
)

// Anyone who can reach a listener can be refused, so a node stores only this many
// refusals, and only this much of each name that was claimed.
const (
	refusalsPerSecond = 100
	refusalBurst      = 1000
	refusedNameBytes  = 256
)

var sinkEventKinds = map[control.EventKind]sdk.EventKind{
	control.Connected: sdk.EventKind_CONNECTED, control.Disconnected: sdk.EventKind_DISCONNECTED, control.Refused: sdk.EventKind_REFUSED,
	control.Subscribed: sdk.EventKind_SUBSCRIBED, control.Unsubscribed: sdk.EventKind_UNSUBSCRIBED,
}

// forSinks returns the stored form of an event, or nil if it is not to be stored.
func (e *Engine) forSinks(event *control.Event) *message.Event {
	sinks := e.routes.Sinks()
	if sinks == nil || !sinks.WantEvent(sinkEventKinds[event.Kind]) {
		return nil
	}
	stored := &message.Event{
		Kind: sinkEventKinds[event.Kind], Time: e.timeline.Stamp(event.Time), ClientID: event.ClientID, Username: event.Username,
		Identity: event.Identity, ProtocolVersion: event.ProtocolVersion,
		Listener: event.Listener, Remote: event.Remote, Filter: event.Topic, Cause: string(event.Cause),
	}
	if event.Kind != control.Refused {
		return stored
	}
	if !e.refusals.AllowN(event.Time, 1) {
		e.dropEvent(stored.Kind, control.TooManyRefusals)
		return nil
	}
	stored.ClientID, stored.Username, stored.Identity = clip(stored.ClientID), clip(stored.Username), clip(stored.Identity)
	return stored
}

func clip(name string) string {
	return strings.ToValidUTF8(name[:min(len(name), refusedNameBytes)], "")
}

// logEvent puts an event into the streams of the sinks that ask for it.
func (s *shard) logEvent(event control.Event) {
	if stored := s.engine.forSinks(&event); stored != nil {
		s.storeEvent(stored)
	}
}

// logRefusal is logEvent for a connection that has reached no shard.
func (e *Engine) logRefusal(event control.Event) {
	if stored := e.forSinks(&event); stored != nil {
		s := e.shardOf(stored.ClientID)
		s.loop.Post(func() { s.storeEvent(stored) })
	}
}

func (s *shard) storeEvent(event *message.Event) {
	if !s.hub.LogEvent(event) {
		s.engine.dropEvent(event.Kind, control.QueueFull)
	}
}

func (e *Engine) dropEvent(kind sdk.EventKind, cause control.Cause) {
	for name := range e.routes.Sinks().Wanting(kind) {
		e.integrations.Drop(name, cause, 1)
	}
}
