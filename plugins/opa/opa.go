// Package opa is the bundled extension that decides who may publish and
// subscribe to what, by Rego policies. It uses only OPA's compiler and evaluator:
// the rest of OPA would add to the size and the start of every weir process.
package opa

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/weirmq/weir/sdk"
)

type config struct {
	// TimeLimit bounds one decision.
	TimeLimit time.Duration `json:"time_limit"`
	// RecheckInterval is how often subscriptions are decided again, if a policy
	// reads the clock or random numbers. 0: never.
	RecheckInterval time.Duration `json:"recheck_interval"`
}

type extension struct {
	config  config
	host    sdk.Host
	folder  *folder
	program *program
	inputs  *inputs
	// traceable is the program as written, with print and the library in Rego.
	traceable func() (*program, error)
}

// New returns the extension, which takes its policies and data from its files.
func New() sdk.Extension { return &extension{} }

func (e *extension) Init(ctx context.Context, host sdk.Host, request *sdk.InitRequest) (_ *sdk.InitResponse, err error) {
	e.host, e.inputs = host, newInputs()
	e.config = config{TimeLimit: time.Second, RecheckInterval: time.Minute}
	if err := sdk.DecodeConfig(request.Config, &e.config); err != nil {
		return nil, err
	}
	if e.config.TimeLimit == 0 {
		return nil, errors.New("config.time_limit: must be more than 0")
	}
	if e.folder, err = readFolder(request.Files); err != nil {
		return nil, err
	}
	if e.program, err = compile(ctx, e.folder, forDeciding); err != nil {
		return nil, err
	}
	e.traceable = sync.OnceValues(func() (*program, error) { return compile(context.Background(), e.folder, forTracing) })

	switch {
	case len(e.folder.policies) == 0:
		host.Logger().Warn("the folder has no .rego policy, so every publish and subscribe is denied; `weir policy init` writes one")
	case e.program.allow == nil:
		host.Logger().Warn("no policy has a rule `allow` in `package weir.authz`, so every publish and subscribe is denied")
	}
	for _, doubt := range e.program.doubts() {
		host.Logger().Warn(doubt)
	}
	response := &sdk.InitResponse{Hooks: []sdk.Hook{sdk.Hook_AUTHORIZE, sdk.Hook_COMMAND}, Commands: commands}
	if e.program.volatile && e.config.RecheckInterval > 0 {
		response.Hooks = append(response.Hooks, sdk.Hook_TICK)
		response.TickIntervalMs = uint32(min(max(e.config.RecheckInterval.Milliseconds(), 1), math.MaxUint32))
	}
	return response, nil
}

func (e *extension) Authorize(ctx context.Context, request *sdk.AuthorizeRequest) (*sdk.AuthorizeResponse, error) {
	reserveStack(0)
	input, err := e.inputs.of(request, e.program.readsLevels)
	if err != nil {
		return &sdk.AuthorizeResponse{Decision: sdk.Decision_DENY, Reason: err.Error()}, nil
	}
	return e.program.evaluate(ctx, input, e.config.TimeLimit).decide(request), nil
}

// Tick lets the passing of time end subscriptions, which no packet would.
func (e *extension) Tick(ctx context.Context, _ *sdk.TickRequest) (*sdk.TickResponse, error) {
	_, err := e.host.Recheck(ctx, &sdk.RecheckRequest{ThisNodeOnly: true})
	return &sdk.TickResponse{}, err
}
