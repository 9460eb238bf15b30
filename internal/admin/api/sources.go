package api

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weirmq/weir/internal/control"
)

const (
	// searchTime is how long a list looks for more before it answers with a cursor.
	searchTime = time.Second
	// mostForwards bounds the pursuit of a client that keeps changing nodes.
	mostForwards = 5
)

func spanOf(p Paging) (control.Span, error) {
	after, err := base64.RawURLEncoding.DecodeString(p.Cursor)
	if err != nil || !utf8.Valid(after) {
		return control.Span{}, badCursor()
	}
	return control.Span{After: string(after), Limit: p.Limit}, nil
}

// blame names the field for which the broker has refused a request, if it has.
func blame(location string, err error) error {
	if refusal := control.Refusal(""); errors.As(err, &refusal) {
		return badField(location, string(refusal))
	}
	return err
}

func cursorOf(key string) string { return base64.RawURLEncoding.EncodeToString([]byte(key)) }

// search says where a list looks, and for what.
type search[F any] struct {
	Paging
	filter F
	// live are the nodes' connections, or only node's, and stored is the Table.
	live, stored bool
	node         string
}

type listQuestion[F any] struct {
	Span   control.Span
	Filter F
}

// fromSources returns the function that pages through what is connected to each
// node and what is stored, as one list. place tells a connected item its node.
func fromSources[T control.Keyed, F any](
	a *api, topic string,
	list func(control.Broker, context.Context, control.Source, control.Span, F) (control.Stretch[T], error),
	place func(item *T, node string),
) func(context.Context, search[F]) (page[T], error) {
	ask := everyNode(a, topic, func(ctx context.Context, q listQuestion[F]) (control.Stretch[T], error) {
		return list(a.Broker, ctx, control.Live, q.Span, q.Filter)
	})
	read := func(ctx context.Context, s search[F], span control.Span, lacks *Partial) (stored control.Stretch[T], err error) {
		if s.stored {
			if stored, err = list(a.Broker, ctx, control.Stored, span, s.filter); err != nil || !s.live {
				return stored, err
			}
			span.Through = stored.Through
		}
		found, err := ask(ctx, listQuestion[F]{span, s.filter}, slices.DeleteFunc([]string{s.node}, func(n string) bool { return n == "" })...)
		if *lacks = found.Partial; len(found.parts)+len(found.Missing) == 0 && err == nil {
			err = badField("query.node", "no node has this name")
		}
		for _, p := range found.parts {
			for i := range p.Value.Items {
				place(&p.Value.Items[i], p.Node)
			}
		}
		return control.Merge(span.Limit, append(found.values(), stored)...), err
	}
	return func(ctx context.Context, s search[F]) (page[T], error) {
		span, err := spanOf(s.Paging)
		if err != nil || !s.live && !s.stored {
			return page[T]{}, err
		}
		var lacks Partial
		began := time.Now()
		found, err := control.Fill(span,
			func(span control.Span) (control.Stretch[T], error) { return read(ctx, s, span, &lacks) },
			func([]T) bool { return lacks.Missing == nil && time.Since(began) < searchTime })
		return page[T]{Items: found.Items, Next: cursorOf(found.Through), Partial: lacks}, err
	}
}

// fromHolder returns the function that asks the node to which a client is connected,
// or else reads what is stored. The answer's Node is empty for that.
func fromHolder[Q, R any](
	a *api, topic string, look func(control.Broker, context.Context, control.Source, Q) (*R, error),
) func(ctx context.Context, clientID string, question Q) (part[*R], Partial, error) {
	ask := everyNode(a, topic, func(ctx context.Context, q Q) (*R, error) { return look(a.Broker, ctx, control.Live, q) })
	return func(ctx context.Context, clientID string, question Q) (own part[*R], _ Partial, err error) {
		// This node first, which takes no storage.
		if own.Value, err = look(a.Broker, ctx, control.Live, question); own.Value != nil || err != nil {
			own.Node = a.Broker.NodeName()
			return own, Partial{}, err
		}
		found, err := ask(ctx, question)
		if err != nil {
			return own, Partial{}, err
		}
		if i := slices.IndexFunc(found.parts, func(p part[*R]) bool { return p.Value != nil }); i >= 0 {
			return found.parts[i], Partial{}, nil
		}
		switch own.Value, err = look(a.Broker, ctx, control.Stored, question); {
		case own.Value != nil || err != nil:
		case found.Missing != nil:
			err = fmt.Errorf("the client may be on a node that did not answer: %s", strings.Join(found.Missing, ", "))
		default:
			err = fmt.Errorf("the session of %q: %w", clientID, control.ErrNotFound)
		}
		return own, found.Partial, err
	}
}

// outcome is how a change has ended on another node, unless it was refused.
type outcome struct {
	Elsewhere control.Elsewhere
	NotFound  string
}

// sessionChanger returns the function that has a change made by the node that has
// the client, or by this one if none has.
func (a *api) sessionChanger() func(context.Context, control.SessionChange) error {
	forward := everyNode(a, "sessions.change", func(ctx context.Context, change control.SessionChange) (o outcome, _ error) {
		switch err := a.Broker.ChangeSession(ctx, change); {
		case errors.Is(err, control.ErrNotFound):
			o.NotFound = err.Error()
		case !errors.As(err, &o.Elsewhere):
			return o, err
		}
		return o, nil
	})
	return func(ctx context.Context, change control.SessionChange) error {
		err := a.Broker.ChangeSession(ctx, change)
		var holder control.Elsewhere
		for forwards := 0; errors.As(err, &holder) && forwards < mostForwards; forwards++ {
			switch found, failure := forward(ctx, change, string(holder)); {
			case failure != nil:
				return fmt.Errorf("on the node %s: %w", string(holder), failure)
			case len(found.parts) == 0: // it has left the cluster
				err = a.Broker.ChangeSession(ctx, change)
			case found.parts[0].Value.NotFound != "":
				return huma.Error404NotFound(found.parts[0].Value.NotFound)
			case found.parts[0].Value.Elsewhere != "":
				err = found.parts[0].Value.Elsewhere
			default:
				return nil
			}
		}
		return err
	}
}
