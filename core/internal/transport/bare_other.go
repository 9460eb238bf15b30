//go:build !linux

package transport

import (
	"context"
	"errors"
	"net"
)

// bareAcceptor is never made here: every socket stays with Go's poller.
type bareAcceptor struct{}

func newBareAcceptor(*net.TCPListener) (*bareAcceptor, error) { return nil, nil }

func (*bareAcceptor) awaitFirstBytes() {}
func (*bareAcceptor) close()           {}

func (*Listener) acceptBare(context.Context, Adopter, func(Accepted, turn)) error {
	return errors.ErrUnsupported
}
