package session

import (
	"strings"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/access"
	"github.com/weirmq/weir/core/internal/dispatch"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/trie"
	"github.com/weirmq/weir/internal/control"
)

const (
	// One walk looks at this many sessions and subscriptions, whatever it finds, and
	// takes this many bytes of names.
	looksAtOnce = 2048
	bytesAtOnce = 256 << 10
)

// walk gathers a Stretch from sessions that it is shown in order.
type walk[T control.Keyed] struct {
	control.Span
	control.Stretch[T]
	prefix       string
	looks, bytes int
}

// first is the client ID to start at.
func (w *walk[T]) first() string {
	clientID, _, _ := strings.Cut(w.After, "\x00")
	return max(clientID, w.prefix)
}

// beyond reports whether a client ID ends the walk.
func (w *walk[T]) beyond(clientID string) bool {
	return !strings.HasPrefix(clientID, w.prefix) || w.Span.Through != "" && clientID > w.Span.Through
}

// look takes an item if it is picked, and reports whether the walk goes on.
func (w *walk[T]) look(item T, picked bool, size int) bool {
	if w.looks++; picked {
		w.Items, w.bytes = append(w.Items, item), w.bytes+size
	}
	if w.looks < looksAtOnce && w.bytes < bytesAtOnce && len(w.Items) < w.Limit {
		return true
	}
	w.Stretch.Through = item.Key()
	return false
}

type sessionWalk struct {
	walk[control.Session]
	filter control.SessionFilter
}

func newSessionWalk(span control.Span, filter control.SessionFilter) *sessionWalk {
	return &sessionWalk{walk[control.Session]{Span: span, prefix: filter.Prefix}, filter}
}

func (w *sessionWalk) visit(s control.Session) bool {
	f := &w.filter
	is := func(wanted, value string) bool { return wanted == "" || wanted == value }
	picked := strings.Contains(s.ClientID, f.Contains) && is(f.Username, s.Username) && is(f.Type, s.Type) && is(f.Listener, s.Listener) &&
		(!f.Offline || !s.Connected) && (!f.Network.IsValid() || f.Network.Contains(s.Remote.Addr().Unmap().WithZone("")))
	return s.ClientID <= w.After || w.look(s, picked, len(s.ClientID)+len(s.Username)+len(s.Identity))
}

type subscriptionWalk struct {
	walk[control.Subscription]
	filter control.SubscriptionFilter
	// afterClient and afterFilter are the parts of After.
	afterClient, afterFilter string
}

func newSubscriptionWalk(span control.Span, filter control.SubscriptionFilter) *subscriptionWalk {
	w := &subscriptionWalk{walk: walk[control.Subscription]{Span: span, prefix: filter.ClientID}, filter: filter}
	w.afterClient, w.afterFilter, _ = strings.Cut(span.After, "\x00")
	return w
}

func (w *subscriptionWalk) beyond(clientID string) bool {
	return w.walk.beyond(clientID) || w.filter.ClientID != "" && clientID != w.filter.ClientID
}

// after returns the filter beyond which a session's subscriptions are wanted.
func (w *subscriptionWalk) after(clientID string) string {
	if clientID == w.afterClient {
		return w.afterFilter
	}
	return ""
}

// enter counts a session as a look, as it may have no subscription.
func (w *subscriptionWalk) enter(clientID string) bool {
	return clientID == w.afterClient || w.look(control.Subscription{ClientID: clientID}, false, 0)
}

func (w *subscriptionWalk) visit(clientID string, route *dispatch.Route) bool {
	return w.look(subscriptionOf(clientID, route), w.picks(route.Filter), len(clientID)+len(route.Filter))
}

func (w *subscriptionWalk) picks(filter string) bool {
	f := &w.filter
	_, inner := codec.SplitShared(filter)
	return (f.Filter == "" || f.Filter == filter) && strings.Contains(filter, f.Contains) && (f.Topic == "" || trie.Matches(inner, f.Topic))
}

func subscriptionOf(clientID string, route *dispatch.Route) control.Subscription {
	sub := control.Subscription{
		ClientID: clientID, Filter: route.Filter, QoS: route.Tag.QoS(), NoLocal: route.NoLocal, RetainAsPublished: route.Tag.KeepsRetain(),
		Narrowed: len(route.Withheld())+len(route.Narrow()) > 0,
	}
	if identifiers := route.Tag.Identifiers(); identifiers != "" {
		sub.Identifier, _ = codec.Properties(identifiers).Number(codec.PropSubscriptionID)
	}
	return sub
}

func sessionOf(who *access.Client, mailbox storage.Mailbox, persistent bool) control.Session {
	s := control.Session{
		ClientID: who.ID, Username: who.Username, Identity: who.Grant.Identity, Type: control.Device, Persistent: persistent,
		Listener: who.Listener, Remote: who.Remote, Protocol: byte(who.Version),
	}
	if mailbox.Kind == storage.Stream || !persistent && who.Grant.Application {
		s.Type = control.Application
	}
	return s
}
