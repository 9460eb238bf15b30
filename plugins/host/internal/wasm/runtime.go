// Package wasm runs an extension that is a WebAssembly module, on wazero.
package wasm

import (
	"context"
	"errors"
	"time"

	"github.com/weirmq/weir/plugins/host/internal/remote"
	"github.com/weirmq/weir/sdk"
)

// Config is host.Wasm, which documents the fields.
type Config struct {
	File      string
	SHA256    string
	Memory    int64
	CPUTime   time.Duration
	Instances int
	CacheDir  string
}

type runtime struct{}

// New returns a runtime that has not loaded anything yet.
func New(Config) remote.Runtime { return runtime{} }

func (runtime) Start(context.Context, sdk.Host, *sdk.InitRequest) (*sdk.InitResponse, error) {
	return nil, errors.ErrUnsupported
}

func (runtime) Call(context.Context, sdk.Call, remote.Message, remote.Message) error {
	return errors.ErrUnsupported
}

func (runtime) Close(context.Context) error { return nil }
