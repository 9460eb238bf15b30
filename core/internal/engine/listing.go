package engine

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/weirmq/weir/core/internal/flow"
	"github.com/weirmq/weir/core/internal/group"
	"github.com/weirmq/weir/core/internal/session"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/internal/control"
)

const (
	// One answer walks for about this long, and has about this many bytes of keys.
	walkTime      = 500 * time.Millisecond
	mostListBytes = 256 << 10
	// A search that would need more walks than sparseWalks to fill its page sifts all
	// subscriptions instead, unless there are so many that this takes seconds.
	sparseWalks = 16
	mostSifted  = 4 << 20
	// membersShown is how many of a group's members are named.
	membersShown = 100
)

// ListSessions implements control.Sessions.
func (e *Engine) ListSessions(ctx context.Context, from control.Source, span control.Span, filter control.SessionFilter) (found control.Stretch[control.Session], err error) {
	if from == control.Stored {
		found, err = listStored(ctx, e, span, filter, session.ListStored)
	} else {
		found, err = listLive(ctx, e, span, filter, (*session.Hub).List)
	}
	for i := range found.Items {
		found.Items[i].Since = e.timeline.ByPresentClock(found.Items[i].Since)
	}
	return found, err
}

// ListSubscriptions implements control.Sessions.
func (e *Engine) ListSubscriptions(ctx context.Context, from control.Source, span control.Span, filter control.SubscriptionFilter) (control.Stretch[control.Subscription], error) {
	if from == control.Stored {
		list := session.ListStoredSubscriptions
		return listStored(ctx, e, span, filter, func(scan session.Scanner, span control.Span, filter control.SubscriptionFilter) (control.Stretch[control.Subscription], error) {
			found, err := list(scan, span, filter)
			if len(found.Items)*sparseWalks < span.Limit && filter.ClientID == "" && e.routes.Len() <= mostSifted {
				list = session.SiftStoredSubscriptions
			}
			return found, err
		})
	}
	return listLive(ctx, e, span, filter, (*session.Hub).ListSubscriptions)
}

func listLive[T control.Keyed, F any](
	ctx context.Context, e *Engine, span control.Span, filter F, list func(*session.Hub, control.Span, F) control.Stretch[T],
) (control.Stretch[T], error) {
	return fill(span, func(span control.Span) (control.Stretch[T], error) {
		parts := make([]control.Stretch[T], len(e.shards))
		err := e.onEachShard(ctx, func(s *shard, done func()) {
			parts[s.index] = list(s.hub, span, filter)
			done()
		})
		if err != nil {
			return control.Stretch[T]{}, err
		}
		return control.Merge(span.Limit, parts...), nil
	})
}

func listStored[T control.Keyed, F any](
	ctx context.Context, e *Engine, span control.Span, filter F, list func(session.Scanner, control.Span, F) (control.Stretch[T], error),
) (found control.Stretch[T], err error) {
	err = e.serve(ctx, func(ctx context.Context) error {
		if err := e.catchUp(ctx, storage.Sessions, storage.Routes); err != nil {
			return err
		}
		scan := func(space storage.Space, use func(storage.Iterator)) error {
			return e.config.Seams.Table.Scan(ctx, space, func(keys storage.Iterator) error {
				use(keys)
				return nil
			})
		}
		found, err = fill(span, func(span control.Span) (control.Stretch[T], error) { return list(scan, span, filter) })
		return err
	})
	return found, err
}

func fill[T control.Keyed](span control.Span, walk func(control.Span) (control.Stretch[T], error)) (control.Stretch[T], error) {
	began := time.Now()
	return control.Fill(span, walk, func(items []T) bool {
		size := 0
		for _, item := range items {
			size += len(item.Key())
		}
		return time.Since(began) < walkTime && size < mostListBytes
	})
}

// ListGroups implements control.Sessions.
func (e *Engine) ListGroups(ctx context.Context, span control.Span, contains string) (found control.Stretch[control.Group], err error) {
	err = e.serve(ctx, func(ctx context.Context) error {
		if err := e.catchUp(ctx, storage.Routes); err != nil {
			return err
		}
		names := slices.DeleteFunc(e.routes.GroupNames(), func(name string) bool { return name <= span.After || !strings.Contains(name, contains) })
		if slices.Sort(names); len(names) > span.Limit {
			names, found.Through = names[:span.Limit], names[span.Limit-1]
		}
		ctx, cancel := context.WithTimeout(ctx, measureTime)
		defer cancel()
		groups := make([]control.Group, len(names))
		flow.Spread(len(names), storeCallsAtOnce, func(i int) { groups[i] = e.describeGroup(ctx, names[i]) })
		found.Items = slices.DeleteFunc(groups, func(g control.Group) bool { return g.MemberCount == 0 })
		return nil
	})
	return found, err
}

// describeGroup finds no members if the group has ended meanwhile.
func (e *Engine) describeGroup(ctx context.Context, name string) control.Group {
	d, members := e.routes.Members(name)
	if d == nil {
		return control.Group{}
	}
	return control.Group{
		Name: name, Strategy: string(group.Strategy(e.config.SharedStrategy).For(d.Mailbox.Kind)),
		Members: firstMembers(members), MemberCount: len(members), Backlog: e.measure(ctx, d.Mailbox),
	}
}

func firstMembers(members []string) []string {
	slices.Sort(members)
	return slices.Clone(members[:min(len(members), membersShown)])
}

// GroupSeats implements control.Sessions.
func (e *Engine) GroupSeats(ctx context.Context, names []string) (map[string]control.Seats, error) {
	all := map[string]control.Seats{}
	for _, name := range names {
		d, members := e.routes.Members(name)
		if d == nil {
			continue
		}
		shown := firstMembers(members)
		last, seats, running := shown[len(shown)-1], control.Seats{}, false
		err := e.onHub(ctx, name, func(s *shard, done func(error)) {
			seats, running = s.groups.Seats(d, func(clientID string) bool { return clientID <= last })
			done(nil)
		})
		if err != nil {
			return nil, err
		}
		if running {
			all[name] = seats
		}
	}
	return all, nil
}
