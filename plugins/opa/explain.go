package opa

import (
	"context"

	"github.com/open-policy-agent/opa/v1/ast"

	"github.com/weirmq/weir/sdk"
)

type explanation struct {
	Allowed bool   `json:"allowed"`
	Reason  string `json:"reason,omitempty"`
	// Narrow has the keys allow and deny.
	Narrow       map[string][]string `json:"narrow,omitempty"`
	CacheSeconds *float64            `json:"cache_seconds,omitempty"`
	Rules        []*triedRule        `json:"rules"`
	Printed      []string            `json:"printed,omitempty"`
	Input        any                 `json:"input"`
}

func (e *extension) explain(ctx context.Context, text string) (*explanation, error) {
	request, err := parseQuestion(text)
	if err != nil {
		return nil, err
	}
	input, err := e.inputs.of(request, true)
	if err != nil {
		return nil, err
	}
	traceable, err := e.traceable()
	if err != nil {
		return nil, err
	}
	// The answer is the broker's own. A second evaluation only says how it came about.
	response := e.program.evaluate(ctx, input, e.config.TimeLimit).decide(request)
	traced := traceable.evaluate(ctx, input, e.config.TimeLimit)
	steps := trace(traced, e.folder.source)
	traced.decide(request)

	x := &explanation{Allowed: response.Decision == sdk.Decision_ALLOW, Reason: response.Reason, Rules: steps.rules, Printed: steps.printed}
	if narrow := response.Narrow; narrow != nil {
		x.Narrow = map[string][]string{"allow": append([]string{}, narrow.Allow...), "deny": append([]string{}, narrow.Deny...)}
	}
	if response.CacheMs != nil {
		x.CacheSeconds = new(float64(*response.CacheMs) / 1000)
	}
	x.Input, err = ast.JSON(input.Value)
	return x, err
}
