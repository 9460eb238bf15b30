package conformance

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/internal/testrig/wire"
	"github.com/weirmq/weir/sdk"
)

// policy decides about all topics but the rig's own. A nil answer allows.
type policy func(context.Context, *sdk.AuthorizeRequest) (*sdk.AuthorizeResponse, error)

// hook is a builtin authorizer, or with filters an interceptor.
type hook struct {
	filters   []string
	intercept func(context.Context, *sdk.InterceptRequest) (*sdk.InterceptResponse, error)
	timeout   time.Duration
	revision  int

	mu     sync.Mutex
	policy policy
	// calls counts the questions, or the messages.
	calls atomic.Int64
}

func authorizer(p policy) *hook { return &hook{policy: p} }

func (h *hook) Init(context.Context, sdk.Host, *sdk.InitRequest) (*sdk.InitResponse, error) {
	if h.filters != nil {
		return &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_INTERCEPT}, InterceptFilters: h.filters}, nil
	}
	return &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_AUTHORIZE}}, nil
}

// decideBy changes the policy without telling the broker.
func (h *hook) decideBy(p policy) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.policy = p
}

func (h *hook) Authorize(ctx context.Context, r *sdk.AuthorizeRequest) (response *sdk.AuthorizeResponse, err error) {
	h.mu.Lock()
	decide := h.policy
	h.mu.Unlock()
	if !strings.HasPrefix(r.Topic, markerRoot) {
		defer h.calls.Add(1)
		if decide != nil {
			response, err = decide(ctx, r)
		}
	}
	return cmp.Or(response, &sdk.AuthorizeResponse{Decision: sdk.Decision_ALLOW}), err
}

func (h *hook) Intercept(ctx context.Context, r *sdk.InterceptRequest) (*sdk.InterceptResponse, error) {
	h.calls.Add(int64(len(r.Messages)))
	return h.intercept(ctx, r)
}

// interceptor decides about each message by itself. A nil answer keeps it.
func interceptor(filter string, decide func(*sdk.Message) *sdk.Interception) *hook {
	return &hook{filters: []string{filter}, intercept: func(_ context.Context, r *sdk.InterceptRequest) (*sdk.InterceptResponse, error) {
		response := &sdk.InterceptResponse{}
		for _, m := range r.Messages {
			response.Results = append(response.Results, cmp.Or(decide(m), &sdk.Interception{Outcome: sdk.Interception_KEEP}))
		}
		return response, nil
	}}
}

// answering gives one client, or all if that is empty, an answer about topics with a prefix.
func answering(clientID, prefix string, response *sdk.AuthorizeResponse) policy {
	return func(_ context.Context, r *sdk.AuthorizeRequest) (*sdk.AuthorizeResponse, error) {
		if cmp.Or(clientID, r.Client.Id) == r.Client.Id && strings.HasPrefix(r.Topic, prefix) {
			return response, nil
		}
		return nil, nil
	}
}

func denying(clientID, prefix string) policy {
	return answering(clientID, prefix, &sdk.AuthorizeResponse{Decision: sdk.Decision_DENY, Reason: "off limits"})
}

func narrowing(clientID string, rules *sdk.TopicRules) policy {
	return answering(clientID, "", &sdk.AuthorizeResponse{Decision: sdk.Decision_ALLOW, Narrow: rules})
}

func unavailableTo(clientID string) policy {
	return answering(clientID, "", &sdk.AuthorizeResponse{Decision: sdk.Decision_UNAVAILABLE})
}

func sole(h *hook) map[string]*hook { return map[string]*hook{"hook": h} }

func (b *broker) addHooks(configs map[string]extension.Config) {
	for name, h := range b.hooks {
		configs[name] = extension.Config{
			New: func() sdk.Extension { return h }, Timeout: cmp.Or(h.timeout, 2*wire.Timeout), Revision: fmt.Sprint(h.revision),
		}
	}
}

// reload applies b.hooks, and loads anew those that are named.
func (b *broker) reload(names ...string) {
	b.t.Helper()
	for _, name := range names {
		b.hooks[name].revision++
	}
	b.must("reload the extensions", b.gate.Extensions().Apply(context.Background(), b.extensionConfigs(), nil))
}

// recheck is what an extension on one node does.
func (b *broker) recheck(who *sdk.RecheckRequest) {
	b.t.Helper()
	b.must("recheck", b.engine[0].Recheck(context.Background(), who))
}

// awaitDetail waits for an event about a client whose detail has a part.
func (b *broker) awaitDetail(kind control.EventKind, clientID string, cause control.Cause, part string) control.Event {
	b.t.Helper()
	return b.awaitEvent(fmt.Sprintf("%s is %s for %s: %s", clientID, kind, cause, part), 0, func(e control.Event) bool {
		return e.Kind == kind && e.ClientID == clientID && e.Cause == cause && strings.Contains(e.Detail, part)
	})
}

// awaitRevoked waits until a subscription is ended.
func (b *broker) awaitRevoked(clientID, filter string) {
	b.t.Helper()
	b.await(clientID+" loses "+filter, func() bool { return b.revoked(clientID, filter) })
}

func (b *broker) revoked(clientID, filter string) bool {
	return slices.ContainsFunc(b.events.all(), func(e control.Event) bool {
		return e.Kind == control.Unsubscribed && e.Cause == control.NotAuthorized && e.ClientID == clientID && e.Topic == filter
	})
}

// atFirstNode has a client connect to the node that recheck is called on.
func (b *broker) atFirstNode(clientID string) string {
	if clustered {
		b.at(0, clientID)
	}
	return clientID
}
