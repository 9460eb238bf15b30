package transport

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/weirmq/weir/core/internal/flow"
)

// mostAddresses bounds a Throttle's memory. The address that it forgets is the one
// that has been away longest.
const mostAddresses = 1 << 16

// ErrTooFast is why a connection beyond a Throttle's rates is turned away.
var ErrTooFast = errors.New("too many new connections")

var (
	errListenerRate = fmt.Errorf("%w: over rates.listener_connects", ErrTooFast)
	errAddressRate  = fmt.Errorf("%w: over rates.address_connects", ErrTooFast)
)

// Throttle bounds the new connections in a second, for any number of listeners.
// Its zero value bounds nothing.
type Throttle struct {
	perListener, perAddress int
	refuse                  bool
	addresses               *lru.Cache[netip.Prefix, *rate.Limiter]
}

// NewThrottle returns a Throttle. A rate of 0 is no bound. With refuse, a connection
// beyond a rate does not wait, and is handed over with its Excess set.
func NewThrottle(perListener, perAddress int, refuse bool) Throttle {
	addresses, _ := lru.New[netip.Prefix, *rate.Limiter](mostAddresses) // it fails only for a size below one
	return Throttle{perListener, perAddress, refuse, addresses}
}

// turn says when a connection may go on, or why it may not.
type turn struct {
	wait   time.Duration
	excess error
}

// perSecond saves up one second's worth.
func perSecond(count int) *rate.Limiter { return rate.NewLimiter(rate.Limit(count), count) }

// addressTurn leaves a connection half of its time for the rest. One machine has a
// whole IPv6 /64.
func (l *Listener) addressTurn(address netip.Addr) turn {
	t := l.config.Throttle
	if t.perAddress == 0 {
		return turn{}
	}
	source, _ := address.Prefix(min(address.BitLen(), 64))
	limiter, known := t.addresses.Get(source)
	if !known {
		limiter = perSecond(t.perAddress)
		if raced, known, _ := t.addresses.PeekOrAdd(source, limiter); known {
			limiter = raced
		}
	}
	now := time.Now()
	booking := limiter.ReserveN(now, 1)
	wait := booking.DelayFrom(now)
	if wait > l.timeout/2 || wait > 0 && t.refuse {
		booking.CancelAt(now)
		return turn{excess: errAddressRate}
	}
	return turn{wait: wait}
}

// acceptTurn holds up the accepting of further sockets while the listener is over
// its rate. What one address sends in excess does not count, so that it cannot use
// up the others' turns. Behind a proxy the address is not known yet.
func (l *Listener) acceptTurn(ctx context.Context, address netip.Addr) (t turn) {
	if !l.config.expectsProxyHeader(address) {
		t = l.addressTurn(address)
	}
	switch {
	case l.accepts == nil || t.excess != nil:
	case !l.config.Throttle.refuse:
		_ = l.accepts.Wait(ctx) // it fails only when the listener stops
	case !l.accepts.Allow():
		t.excess = errListenerRate
	}
	return t
}

// await comes before the costly part of a handshake.
func (l *Listener) await(ctx context.Context, t turn, a *Accepted) error {
	if l.config.Throttle.refuse {
		a.Excess = t.excess
		return nil
	}
	if t.wait == 0 {
		return t.excess
	}
	return flow.Sleep(ctx, t.wait)
}
