package access

import "time"

// burst is how much of its allowance a client can save up.
const burst = time.Second

// Rates bound the PUBLISH packets in a second, one way. Zero is no limit.
type Rates struct{ Messages, Bytes uint64 }

// Rates returns those that the authenticator set.
func (g *Grant) Rates() (in, out Rates) {
	limits := g.terms.GetLimits()
	return Rates{uint64(limits.GetMessagesPerSecond()), limits.GetBytesPerSecond()},
		Rates{uint64(limits.GetMessagesOutPerSecond()), limits.GetBytesOutPerSecond()}
}

// Meter holds a client to Rates, which may be changed at any time. A packet may
// overdraw the allowance, so that none is too large ever to pass. Times are on
// any one clock.
type Meter struct {
	Rates
	// These are when all that was spent has been earned.
	messagesPaid, bytesPaid time.Duration
}

// NewMeter returns a Meter that has a full allowance at now.
func NewMeter(now time.Duration) Meter {
	return Meter{messagesPaid: now - burst, bytesPaid: now - burst}
}

// Wait returns how long the next packet must wait. It is 0 or less if it need not.
func (m *Meter) Wait(now time.Duration) time.Duration {
	return max(owed(m.messagesPaid, m.Messages, now), owed(m.bytesPaid, m.Bytes, now))
}

func owed(paid time.Duration, rate uint64, now time.Duration) time.Duration {
	if rate == 0 {
		return 0
	}
	return paid - now + 1
}

// Spend counts one packet.
func (m *Meter) Spend(now time.Duration, size int) {
	m.messagesPaid = charge(m.messagesPaid, m.Messages, now, 1)
	m.bytesPaid = charge(m.bytesPaid, m.Bytes, now, uint64(size))
}

func charge(paid time.Duration, rate uint64, now time.Duration, amount uint64) time.Duration {
	if rate == 0 {
		return paid
	}
	roundedUp := (amount*uint64(time.Second)-1)/rate + 1
	return max(paid, now-burst) + time.Duration(roundedUp)
}
