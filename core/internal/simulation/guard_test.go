package simulation

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/storage"
	"github.com/weirmq/weir/core/internal/storage/memory"
	"github.com/weirmq/weir/internal/testrig/fleet"
	"github.com/weirmq/weir/sdk"
)

const (
	guardName   = "guard"
	hookTimeout = time.Second
	// revocable is a filter that a new version of the guard denies.
	revocable = "$aside/+/+"
)

var errFlaky = errors.New("the extension has failed on purpose")

// guard is an authenticator, authorizer and interceptor. It is slow for all, and
// with guests it also errs, panics, and says yes when its time is up.
type guard struct {
	*watch
	revokes bool
}

// watch is what all of a world's guards share.
type watch struct {
	*world
	// allowed are the topics that an authorizer has allowed in time.
	allowed map[string]bool
	// revoking is whether the guards that are loaded from now on revoke.
	revoking bool
}

// guarding holds extensions to Closed.
func guarding(w *world) part {
	d, all := w.keepDiary(), &watch{world: w, allowed: map[string]bool{}}
	w.note(func() { d.stamp = "stamped" })
	var strangers []*guest
	return part{
		configure: func(_ *node, configs map[string]extension.Config) {
			g := &guard{all, all.revoking}
			configs[guardName] = extension.Config{New: func() sdk.Extension { return g }, Timeout: hookTimeout, Authenticates: true}
		},
		play: func() {
			random := w.dice("revocation")
			revoked := w.invite(&guest{id: "revoked", wants: codec.Subscription{Filter: revocable, QoS: 1}})
			w.expect("the guests have subscribed", w.noted(func() bool { return revoked.granted && d.listener.granted }))
			strangers = []*guest{
				w.invite(&guest{id: "stranger", password: "wrong", absence: time.Second}),
				w.invite(&guest{id: d.listener.id, user: "another", absence: time.Second}),
			}
			if random.IntN(2) == 0 {
				revoked.leave()
			}
			w.pause(w.stormy, random, 4*lease)
			w.note(func() { all.revoking = true })
			for _, n := range w.all() {
				<-n.started
				w.reload(n, false)
			}
		},
		judge: func() {
			w.await("the revoked subscription has ended", func() bool {
				return !slices.ContainsFunc(w.cluster.Keys(storage.Routes), func(key string) bool { return strings.HasSuffix(key, revocable) })
			})
			w.note(func() { all.judge(strangers) })
		},
	}
}

func (a *watch) judge(strangers []*guest) {
	for _, g := range strangers {
		if slices.ContainsFunc(g.visits, func(v *visit) bool { return v.accepted }) {
			a.t.Errorf("Closed: %s was accepted as %q with the password %q", g.id, g.hello().Username, g.hello().Password)
		}
	}
	if slices.ContainsFunc(a.diary.listener.visits, func(v *visit) bool { return v.reason == codec.SessionTakenOver }) {
		a.t.Error("One owner: another identity has evicted the listener")
	}
	for _, got := range a.diary.Deliveries {
		if got.Sender == teller && !a.allowed[got.Topic] {
			a.t.Errorf("Closed: %s got %v, which no authorizer had allowed", got.Client, got.ID)
		}
	}
}

// reloading replaces the extensions of one node after another, and at times fails to.
func reloading(w *world) part {
	return part{play: func() {
		w.repeat("reloads", lease, func(random *rand.Rand) {
			if n := w.pick(random.Uint64()); n != nil {
				w.reload(n, random.IntN(4) == 0)
			}
		})
	}}
}

func (g *guard) Init(context.Context, sdk.Host, *sdk.InitRequest) (*sdk.InitResponse, error) {
	_, err := g.behave("init", false)
	return &sdk.InitResponse{
		Hooks:            []sdk.Hook{sdk.Hook_AUTHENTICATE, sdk.Hook_AUTHORIZE, sdk.Hook_INTERCEPT},
		InterceptFilters: []string{toldTopics, "data/+/door/#"},
	}, err
}

// behave takes its time. If it is late, whatever the hook then says must not count.
func (g *guard) behave(about string, flaky bool, failing ...fleet.ID) (late bool, err error) {
	roll := memory.Roll(g.seed, about, now())
	wait, fate := time.Duration(roll%uint64(3*time.Millisecond)), roll>>58
	if fate == 63 {
		wait *= 100
	}
	const fatesThatFail = 9
	if flaky = flaky && fate < fatesThatFail; flaky {
		g.note(func() {
			for _, id := range failing {
				g.diary.retried[id] = true
			}
		})
	}
	if late = flaky && fate == 0; late {
		wait += hookTimeout
	}
	time.Sleep(g.cluster.Alone(wait))
	switch {
	case !flaky || late:
		return late, nil
	case fate == 1:
		panic(errFlaky)
	default:
		return false, errFlaky
	}
}

func (g *guard) Authenticate(_ context.Context, r *sdk.AuthenticateRequest) (*sdk.AuthenticateResponse, error) {
	late, err := g.behave(r.Client.Id, r.Client.Username != "")
	switch {
	case r.Client.Username == "": // one of the fleet
		return &sdk.AuthenticateResponse{Decision: sdk.Decision_NEXT}, err
	case late || err != nil || string(r.Password) == rightPassword:
		return &sdk.AuthenticateResponse{Decision: sdk.Decision_ALLOW}, err
	default:
		return &sdk.AuthenticateResponse{Decision: sdk.Decision_DENY}, nil
	}
}

func (g *guard) Authorize(_ context.Context, r *sdk.AuthorizeRequest) (*sdk.AuthorizeResponse, error) {
	told := fleet.Describe(&codec.Publish{Payload: []byte(strings.Replace(r.Topic, "$aside/told/", teller+"#", 1))}).ID
	isTold := r.Action == sdk.Action_PUBLISH && told.Sender == teller
	late, err := g.behave(r.Client.Id+r.Topic, isTold || r.Action == sdk.Action_SUBSCRIBE && r.Client.Username != "", told)
	switch {
	case late || err != nil:
	case isTold && told.Number%5 == 0 || g.revokes && r.Topic == revocable:
		return &sdk.AuthorizeResponse{Decision: sdk.Decision_DENY}, nil
	case isTold:
		g.note(func() { g.allowed[r.Topic] = true })
	}
	return &sdk.AuthorizeResponse{Decision: sdk.Decision_ALLOW}, err
}

// Intercept stamps what the teller says, or rejects it. The diary expects the stamp.
func (g *guard) Intercept(_ context.Context, r *sdk.InterceptRequest) (*sdk.InterceptResponse, error) {
	var ids []fleet.ID
	for _, m := range r.Messages {
		ids = append(ids, describe(m).ID)
	}
	late, err := g.behave(r.Messages[0].Topic, ids[0].Sender == teller, ids...)
	response := &sdk.InterceptResponse{}
	for i, m := range r.Messages {
		result := &sdk.Interception{Outcome: sdk.Interception_KEEP}
		switch {
		case late || err != nil || ids[i].Sender != teller:
		case ids[i].Number%7 == 0:
			result.Outcome = sdk.Interception_REJECT
		default:
			result.Outcome, result.Replacement = sdk.Interception_REPLACE, m.CloneVT()
			result.Replacement.Payload = append(result.Replacement.Payload, g.diary.stamp...)
		}
		response.Results = append(response.Results, result)
	}
	return response, err
}
