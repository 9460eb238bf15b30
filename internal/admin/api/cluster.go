package api

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/weirmq/weir/internal/control"
)

// peerTime is how long an answer waits for another node's part.
const peerTime = 5 * time.Second

// Partial is embedded in an answer that is put together from every node's part.
type Partial struct {
	Missing []string `json:"missing,omitempty" doc:"The nodes that did not answer, and whose part is lacking."`
}

// gathered is what the nodes said, in the order of their names.
type gathered[R any] struct {
	parts []part[R]
	Partial
}

type part[R any] struct {
	Node  string `json:"-"`
	Value R      `json:"value"`
	// Refusal is a mistake in the question.
	Refusal control.Refusal `json:"refusal,omitempty"`
}

func (g gathered[R]) values() []R {
	values := make([]R, len(g.parts))
	for i, p := range g.parts {
		values[i] = p.Value
	}
	return values
}

func lacking[T, R any](p page[T], g gathered[R]) page[T] {
	p.Partial = g.Partial
	return p
}

// everyNode makes this node answer a question by local, and returns the function
// that puts it to the named nodes, or to all. Q and R cross as JSON between nodes
// of different versions, so their fields are only ever added.
//
// A node whose local fails is missing from the result. A control.Refusal fails the
// whole question, and so does a failure of every node.
func everyNode[Q, R any](a *api, topic string, local func(context.Context, Q) (R, error)) func(context.Context, Q, ...string) (gathered[R], error) {
	if a.Broker != nil {
		a.Broker.Answer(topic, func(ctx context.Context, data []byte) ([]byte, error) {
			var question Q
			if err := json.Unmarshal(data, &question); err != nil {
				return nil, err
			}
			value, err := local(ctx, question)
			own := part[R]{Value: value}
			if err != nil && !errors.As(err, &own.Refusal) {
				return nil, err
			}
			return json.Marshal(own)
		})
	}
	return func(ctx context.Context, question Q, nodes ...string) (gathered[R], error) {
		data, err := json.Marshal(question)
		if err != nil {
			return gathered[R]{}, err
		}
		ctx, cancel := context.WithTimeout(ctx, peerTime)
		defer cancel()
		return gather[R](a.Broker.Ask(ctx, topic, data, nodes...))
	}
}

func gather[R any](replies []control.Reply) (g gathered[R], err error) {
	for _, reply := range replies {
		p := part[R]{Node: reply.Node}
		if err = reply.Err; err == nil {
			err = json.Unmarshal(reply.Body, &p)
		}
		switch {
		case err != nil:
			g.Missing = append(g.Missing, reply.Node)
		case p.Refusal != "":
			return g, p.Refusal
		default:
			g.parts = append(g.parts, p)
		}
	}
	if len(g.parts) > 0 {
		err = nil
	}
	return g, err
}
