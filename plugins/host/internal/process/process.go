// Package process runs a native plugin.
package process

import (
	"context"
	"errors"

	"github.com/weirmq/weir/plugins/host/internal/remote"
	"github.com/weirmq/weir/sdk"
)

// Program is host.Process.
type Program struct {
	Command []string
	Dir     string
	Env     []string
	SHA256  string
}

type unbuilt struct{ remote.Runtime }

func (unbuilt) Start(context.Context, sdk.Host, *sdk.InitRequest) (*sdk.InitResponse, error) {
	return nil, errors.New("the process runtime is not built yet; use runtime: builtin")
}

// New returns a runtime that has not started the program yet.
func New(Program) remote.Runtime { return unbuilt{} }
