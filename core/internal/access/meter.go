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
// any one clock, from 0.
type Meter struct {
	rates Rates
	// These are when all that was spent has been earned.
	messagesPaid, bytesPaid time.Duration
	// due is when the next packet may pass.
	due time.Duration
	// These are the times that earn a packet, and size bytes. They spare most packets
	// two divisions, and are 0 where there is no limit.
	messageCost, sizeCost time.Duration
	size                  int
}

// NewMeter returns a Meter that has a full allowance at now.
func NewMeter(now time.Duration) Meter {
	return Meter{messagesPaid: now - burst, bytesPaid: now - burst}
}

// SetRates forgives nothing that is spent.
func (m *Meter) SetRates(r Rates) {
	m.rates, m.messageCost, m.size, m.sizeCost, m.due = r, cost(1, r.Messages), 0, 0, 0
	if r.Messages > 0 {
		m.due = m.messagesPaid + 1
	}
	if r.Bytes > 0 {
		m.due = max(m.due, m.bytesPaid+1)
	}
}

// Wait returns how long the next packet must wait. It is 0 or less if it need not.
func (m *Meter) Wait(now time.Duration) time.Duration { return m.due - now }

// Spend counts one packet.
func (m *Meter) Spend(now time.Duration, size int) {
	if size != m.size {
		m.size, m.sizeCost = size, cost(uint64(size), m.rates.Bytes)
	}
	if m.messageCost > 0 {
		m.messagesPaid = max(m.messagesPaid, now-burst) + m.messageCost
		m.due = max(m.due, m.messagesPaid+1)
	}
	if m.sizeCost > 0 {
		m.bytesPaid = max(m.bytesPaid, now-burst) + m.sizeCost
		m.due = max(m.due, m.bytesPaid+1)
	}
}

// cost rounds up.
func cost(amount, rate uint64) time.Duration {
	if rate == 0 {
		return 0
	}
	return time.Duration((amount*uint64(time.Second)-1)/rate + 1)
}
