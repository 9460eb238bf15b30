package engine

import (
	"context"

	"github.com/weirmq/weir/sdk"
)

// Recheck implements extension.Broker.
func (e *Engine) Recheck(context.Context, *sdk.RecheckRequest) error { return nil }
