package api

import (
	"net/netip"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"
)

// An address may send attemptsAtOnce wrong tokens, and then one in each interval.
const (
	attemptsAtOnce  = 20
	attemptInterval = 3 * time.Second
	mostAddresses   = 10_000
)

// attempts limits the guessing of tokens.
type attempts struct {
	left *lru.Cache[netip.Prefix, *rate.Limiter]
}

func newAttempts() *attempts {
	left, _ := lru.New[netip.Prefix, *rate.Limiter](mostAddresses) // it fails only for a size below one
	return &attempts{left}
}

// source is the address or, as one machine has a whole IPv6 network, its /64.
func source(address netip.Addr) netip.Prefix {
	network, _ := address.Prefix(min(address.BitLen(), 64))
	return network
}

func (a *attempts) allowed(address netip.Addr) bool {
	left, known := a.left.Get(source(address))
	return !known || left.Tokens() >= 1
}

// fail may leave the address in debt, so that guesses made at once count in full.
func (a *attempts) fail(address netip.Addr) {
	left := rate.NewLimiter(rate.Every(attemptInterval), attemptsAtOnce)
	if earlier, known, _ := a.left.PeekOrAdd(source(address), left); known {
		left = earlier
	}
	left.Reserve()
}
