// Package relay is what the bundled integrations do alike: they answer a batch
// in time, keep a source running, and try their target for an operator.
package relay

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/weirmq/weir/sdk"
)

// Declare answers Init. The hooks follow from what the configuration asks for.
func Declare(init *sdk.InitRequest, source bool) (*sdk.InitResponse, error) {
	declared := &sdk.InitResponse{
		Hooks:    []sdk.Hook{sdk.Hook_COMMAND},
		Commands: []*sdk.CommandInfo{{Name: "check", Summary: "Try the target, without sending it a message.", ReadOnly: true}},
	}
	if IsSink(init) {
		declared.Hooks = append(declared.Hooks, sdk.Hook_DELIVER)
	}
	switch {
	case source && len(init.PublishFilters) == 0:
		return nil, errors.New(`config.in needs publish beside config: the topics that it may publish to, like ["commands/#"]`)
	case source:
		declared.Hooks, declared.TickIntervalMs = append(declared.Hooks, sdk.Hook_RUN, sdk.Hook_TICK), 1000
	case !IsSink(init):
		return nil, errors.New(`nothing is sent to it; set topics, like ["sensors/#"], or events beside config`)
	}
	return declared, nil
}

// IsSink reports whether the configuration sends the integration anything.
func IsSink(init *sdk.InitRequest) bool {
	return len(init.DeliverFilters)+len(init.DeliverEvents) > 0
}

// Check answers the command "check" with what probe found.
func Check(ctx context.Context, probe func(context.Context) (string, error)) (*sdk.CommandResponse, error) {
	ctx, cancel := early(ctx)
	defer cancel()
	found, err := probe(ctx)
	if err != nil {
		return &sdk.CommandResponse{Problem: describe(err)}, nil
	}
	output, err := json.Marshal(map[string]string{"result": found})
	return &sdk.CommandResponse{Output: string(output)}, err
}

// early returns a context that ends in time for an answer to reach the broker.
func early(ctx context.Context) (context.Context, context.CancelFunc) {
	deadline, bounded := ctx.Deadline()
	if !bounded {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, deadline.Add(-time.Until(deadline)/10))
}

// describe returns an error as text that protobuf can carry.
func describe(err error) string { return strings.ToValidUTF8(err.Error(), "?") }

// Sleep returns early, with an error, if ctx ends.
func Sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
