package simulation

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/engine"
	"github.com/weirmq/weir/core/internal/storage/memory"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/fleet"
)

// ask is an operator who tries one node after another until one says yes, or that
// there is no such thing.
func (w *world) ask(what string, call func(*engine.Engine) error) (n *node, err error) {
	if !w.eventually(func() bool {
		if err = w.ctx.Err(); err != nil {
			return true
		}
		if n = w.pick(memory.Roll(w.seed, what, now())); n == nil {
			return false
		}
		e := n.engine.Load()
		if e != nil {
			err = call(e)
			// A crash ends all calls in one instant, and in random order.
			time.Sleep(w.cluster.Alone(time.Duration(memory.Roll(w.seed, what, now()) % uint64(time.Millisecond))))
		}
		return e != nil && (err == nil || errors.Is(err, control.ErrNotFound))
	}) {
		w.t.Errorf("no node would %s: %v", what, err)
		return nil, errors.Join(errors.New("gave up"), err)
	}
	return n, err
}

// change also returns how many tries may have taken effect.
func (w *world) change(change control.SessionChange) (tries int, err error) {
	_, err = w.ask(string(change.Action)+" "+change.ClientID, func(e *engine.Engine) error {
		err := e.ChangeSession(w.ctx, change)
		if _, elsewhere := errors.AsType[control.Elsewhere](err); !elsewhere {
			tries++
		}
		return err
	})
	return tries, err
}

// enrolling is an operator who gives and takes the subscriptions of two guests that
// come and go, and deletes their sessions. The diary holds their messages to that.
func enrolling(w *world) part {
	const staff = "$share/staff/" + toldTopics
	d := w.keepDiary()
	filters := map[string]string{"subject": toldTopics, "deputy": staff}
	// open has the places in the diary of the subscriptions that they have now.
	open := map[string]int{}
	add := func(id string) {
		w.note(func() {
			open[id] = len(d.Subscriptions)
			d.Subscriptions = append(d.Subscriptions, fleet.Subscription{Client: id, Filter: filters[id], QoS: 1, Asked: moment()})
		})
		w.expect(id+" has a session to subscribe", func() bool {
			_, err := w.change(control.SessionChange{ClientID: id, Action: control.AddSubscription, Filter: filters[id], QoS: 1})
			return !errors.Is(err, control.ErrNotFound)
		})
		w.note(func() { d.Subscriptions[open[id]].Granted = moment() })
	}
	end := func(id string, action control.SessionAction) {
		w.note(func() { d.Subscriptions[open[id]].EndAsked = moment() })
		if tries, err := w.change(control.SessionChange{ClientID: id, Action: action, Filter: filters[id]}); tries == 1 && errors.Is(err, control.ErrNotFound) {
			w.t.Errorf("%s lacks what an operator gave it: %v", id, err)
		}
		w.note(func() { d.Subscriptions[open[id]].Ended = moment() })
		delete(open, id)
	}
	return part{play: func() {
		ids := slices.Sorted(maps.Keys(filters))
		clerk := w.invite(d.reader(&guest{id: "clerk", wants: codec.Subscription{Filter: staff, QoS: 1}}))
		for _, id := range ids {
			w.invite(d.reader(&guest{id: id, stay: lease, absence: lease / 2}))
		}
		w.repeat("enrolments", lease/4, func(random *rand.Rand) {
			id := ids[random.IntN(len(ids))]
			if _, subscribed := open[id]; subscribed {
				end(id, []control.SessionAction{control.RemoveSubscription, control.DeleteSession}[random.IntN(2)])
			} else {
				add(id)
			}
		})
		if _, subscribed := open["subject"]; !subscribed {
			add("subject")
		}
		w.expect("the clerk has subscribed", w.noted(func() bool { return clerk.granted }))
	}}
}

// rewinding requires a rewind to repeat what came since its time, once, and nothing older.
func rewinding(w *world) part {
	d, copies := w.keepDiary(), map[fleet.ID]int{}
	var (
		to    time.Time
		due   []fleet.ID
		tries int
	)
	return part{
		play: func() {
			g := w.invite(&guest{id: "app-replayer", wants: codec.Subscription{Filter: toldTopics, QoS: 2}, stay: 2 * lease, onMessage: func(m fleet.Message) {
				if m.QoS == 2 {
					copies[m.ID]++
				}
			}})
			w.expect("the replayer has a message", w.noted(func() bool { return len(copies) > 0 }))
			w.pause(w.stormy, w.dice("rewind to"), 2*lease)
			to = time.Now().Truncate(time.Millisecond)
			w.pause(w.stormy, w.dice("rewind at"), 2*lease)
			w.expect("the replayer has a message to get again", w.noted(func() bool {
				inFlight := slices.Collect(maps.Values(g.unreleased))
				for _, p := range d.Publishes {
					if copies[p.ID] > 0 && p.Sent > fleet.Moment(to.UnixNano()) && !slices.Contains(inFlight, p.ID) {
						due = append(due, p.ID)
					}
				}
				return len(due) > 0
			}))
			tries, _ = w.change(control.SessionChange{ClientID: g.id, Action: control.RewindSession, To: to}) // a failure shows below
		},
		judge: func() {
			w.await("the rewind has repeated all that it should", w.noted(func() bool {
				return !slices.ContainsFunc(due, func(id fleet.ID) bool { return copies[id] < 2 })
			}))
			w.note(func() {
				for _, p := range d.Publishes {
					if old := p.Acknowledged != 0 && p.Acknowledged < fleet.Moment(to.UnixNano()); copies[p.ID] > 1+tries || old && copies[p.ID] > 1 {
						w.t.Errorf("Once: %v came %d times after %d orders to rewind (older than their time: %v)", p.ID, copies[p.ID], tries, old)
					}
				}
			})
		},
	}
}
