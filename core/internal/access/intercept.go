package access

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/weirmq/weir/core/internal/extension"
	"github.com/weirmq/weir/core/internal/limits"
	"github.com/weirmq/weir/core/internal/message"
	"github.com/weirmq/weir/core/internal/trie"
	"github.com/weirmq/weir/sdk"
)

// Intercept shows messages to the interceptors that want them, each after those
// before it by name, and overwrites the ones that are replaced. It returns the
// refusals, by the messages' index.
func (g *Gate) Intercept(ctx context.Context, messages []*message.Message, l *limits.Limits) map[int]Ruling {
	hooks := g.Hooks()
	var originals []message.Message
	if len(hooks.view.Interceptors) > 1 { // one may fail on what another has replaced
		originals = make([]message.Message, len(messages))
		for i, m := range messages {
			originals[i] = *m
		}
	}
	refusals := hooks.intercept(ctx, messages, l)
	if len(refusals) == 0 || slices.Equal(hooks.view.Interceptors, g.Hooks().view.Interceptors) {
		return refusals
	}
	// A reload may have removed the interceptor that failed.
	var (
		indexes []int
		failed  []*message.Message
	)
	for _, i := range slices.Sorted(maps.Keys(refusals)) {
		if refusals[i].Outcome == Undecided {
			if delete(refusals, i); originals != nil {
				*messages[i] = originals[i]
			}
			indexes, failed = append(indexes, i), append(failed, messages[i])
		}
	}
	for at, refusal := range g.Hooks().intercept(ctx, failed, l) {
		refusals[indexes[at]] = refusal
	}
	return refusals
}

func (h Hooks) intercept(ctx context.Context, messages []*message.Message, l *limits.Limits) map[int]Ruling {
	refusals := map[int]Ruling{}
	indexes, wanted := make([]int, 0, len(messages)), make([]*message.Message, 0, len(messages))
	for _, interceptor := range h.view.Interceptors {
		indexes, wanted = indexes[:0], wanted[:0]
		matches := false
		for i, m := range messages {
			if i == 0 || !bytes.Equal(m.Topic, messages[i-1].Topic) {
				matches = trie.MatchesAny(interceptor.Declared.InterceptFilters, m.Topic)
			}
			if matches && (len(refusals) == 0 || !has(refusals, i)) {
				indexes, wanted = append(indexes, i), append(wanted, m)
			}
		}
		if len(wanted) > 0 {
			show(ctx, interceptor, wanted, l, func(at int, r Ruling) { refusals[indexes[at]] = r })
		}
	}
	return refusals
}

func has(refusals map[int]Ruling, index int) bool {
	_, refused := refusals[index]
	return refused
}

var spareViews = sync.Pool{New: func() any { return new(message.Views) }}

func show(ctx context.Context, e *extension.Extension, messages []*message.Message, l *limits.Limits, refuse func(int, Ruling)) {
	views := spareViews.Get().(*message.Views)
	response, err := e.Intercept(ctx, &sdk.InterceptRequest{Messages: views.Of(messages)})
	if err == nil && e.KeptNothing() {
		spareViews.Put(views)
	}
	results := response.GetResults()
	if err == nil && len(results) != len(messages) {
		err = fmt.Errorf("%d results for %d messages", len(results), len(messages))
		e.Fault(sdk.Hook_INTERCEPT, err)
	}
	if err != nil {
		failed := Ruling{Why: blame(e, "failed", err.Error())}
		for i := range messages {
			refuse(i, failed)
		}
		return
	}
	for i, result := range results {
		var invalid error
		switch result.GetOutcome() {
		case sdk.Interception_KEEP:
		case sdk.Interception_REPLACE:
			invalid = replace(messages[i], result.Replacement, l)
		case sdk.Interception_REJECT:
			refuse(i, Ruling{Outcome: Denied, Why: blame(e, "rejected it", result.Reason)})
		default:
			invalid = fmt.Errorf("%v is not an outcome", result.GetOutcome())
		}
		if invalid != nil {
			e.Fault(sdk.Hook_INTERCEPT, invalid)
			refuse(i, Ruling{Why: blame(e, "failed", invalid.Error())})
		}
	}
}

func replace(m *message.Message, with *sdk.Message, l *limits.Limits) error {
	replacement, err := message.FromSDK(with, l.TopicLevels, l.PacketSize)
	if err == nil && message.Reserved(replacement.Topic) {
		err = errors.New("only the broker may publish under $SYS")
	}
	if err != nil {
		return fmt.Errorf("invalid replacement: %w", err)
	}
	replacement.Time, replacement.Sender = m.Time, m.Sender
	*m = replacement
	return nil
}
