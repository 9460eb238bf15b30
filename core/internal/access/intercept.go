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

// showing is the memory for what one interceptor is shown.
type showing struct {
	messages []*message.Message
	// indexes are their places among all.
	indexes []int
	views   message.Views
}

var spareShowings = sync.Pool{New: func() any { return new(showing) }}

func (h Hooks) intercept(ctx context.Context, messages []*message.Message, l *limits.Limits) map[int]Ruling {
	refusals, s := map[int]Ruling{}, spareShowings.Get().(*showing)
	for _, interceptor := range h.view.Interceptors {
		matches := false
		for i, m := range messages {
			if i == 0 || !bytes.Equal(m.Topic, messages[i-1].Topic) {
				matches = trie.MatchesAny(interceptor.Declared.InterceptFilters, m.Topic)
			}
			if matches && (len(refusals) == 0 || !has(refusals, i)) {
				s.indexes, s.messages = append(s.indexes, i), append(s.messages, m)
			}
		}
		if len(s.messages) > 0 {
			s.show(ctx, interceptor, l, func(at int, r Ruling) { refusals[s.indexes[at]] = r })
			clear(s.messages)
			s.indexes, s.messages = s.indexes[:0], s.messages[:0]
		}
	}
	spareShowings.Put(s)
	return refusals
}

func has(refusals map[int]Ruling, index int) bool {
	_, refused := refusals[index]
	return refused
}

func (s *showing) show(ctx context.Context, e *extension.Extension, l *limits.Limits, refuse func(int, Ruling)) {
	messages := s.messages
	response, err := e.Intercept(ctx, &sdk.InterceptRequest{Messages: s.views.Of(messages)})
	if err != nil || !e.KeptNothing() {
		s.views = message.Views{}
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
