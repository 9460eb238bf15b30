//go:build !unix

package daemon

import (
	"context"
	"errors"
	"os/exec"
)

var errNeedsUnix = errors.New("running Kafka and Redis needs Linux, macOS or WSL; `go test -short ./...` runs anywhere")

func (Server) Disposable(context.Context) (*Process, error) { return nil, errNeedsUnix }

func StartShielded(*exec.Cmd) error { return errNeedsUnix }

func (Server) Up(context.Context) (started bool, err error) { return false, errNeedsUnix }

func (Server) Down(context.Context) (stopped bool, err error) { return false, errNeedsUnix }
