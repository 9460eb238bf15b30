package bench

import "time"

// storm has all clients of a fleet drop their connections and come back, again
// and again.
type storm struct {
	next   time.Duration // when another may begin
	raging bool
	// connects and took add up over all storms, and leave out the calm between.
	connects int
	took     time.Duration
	// lastReady and lastStep are how far they have been added up.
	lastReady int
	lastStep  time.Duration
}

func (s *storm) step(f *fleet, now time.Duration) error {
	switch {
	case f.config.Storm == 0:
		return nil
	case s.raging:
		s.connects += f.ready - s.lastReady
		s.took += now - s.lastStep
	case now >= s.next:
		f.drop()
		s.next = now + f.config.Storm
	}
	s.raging, s.lastReady, s.lastStep = f.ready < len(f.clients), f.ready, now
	return f.dial(handshakes) // in each turn, however many still wait for an answer
}
