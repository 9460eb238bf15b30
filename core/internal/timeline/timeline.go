// Package timeline keeps a lone node's stored times apart from the system's date,
// which may be wrong and may be set at any moment.
//
// What is stored is a stamp: milliseconds that rise as time passes. Ages are
// differences of stamps, so a change of the date makes nothing expire. A stamp is the
// Unix time until the date first jumps, and after that a Line converts between them.
package timeline

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/core/internal/pack"
)

const (
	recordVersion = 1

	// tolerance is the largest change of the date, in milliseconds, that stamps follow.
	tolerance = 1000
	// longestDowntime tells a broker that was off from a clock with the wrong year.
	longestDowntime = 180 * 24 * time.Hour
	// unrecorded is about how long a process may have run on after its last record.
	unrecorded = 2 * time.Second
	mostEras   = 256
)

// Line is safe for concurrent use. On a nil Line, which is a cluster's, stamps are
// always the Unix time.
type Line struct{ state atomic.Pointer[state] }

type state struct {
	// at has a monotonic reading, and stamp is the one for it.
	at    time.Time
	stamp int64
	eras  []era
}

// era begins at a stamp. Until the next, the date is that much ahead of the stamps.
type era struct{ from, ahead int64 }

// New starts a Line at the system's date.
func New(now time.Time) *Line {
	l, stamp := &Line{}, max(1, now.UnixMilli()) // in records, 0 stands for no time
	l.state.Store(&state{now, stamp, []era{{0, now.UnixMilli() - stamp}}})
	return l
}

// Resume goes on from a Record. The time since then counts if it can be believed.
// Otherwise none does, and jump is what the date claims.
func Resume(record []byte, now time.Time) (l *Line, jump time.Duration, err error) {
	r := pack.ReadVersion(record, recordVersion)
	last := int64(r.Number())
	s := &state{at: now, eras: []era{{0, int64(r.Number())}}}
	for range r.Count() {
		s.eras = append(s.eras, era{int64(r.Number()), int64(r.Number())})
	}
	if err := r.Err(); err != nil {
		return nil, 0, err
	}
	s.stamp = now.UnixMilli() - s.ahead()
	if down := s.stamp - last; down < -tolerance || down > longestDowntime.Milliseconds() {
		s.stamp = last + unrecorded.Milliseconds()
		jump = s.beginEra()
	}
	l = &Line{}
	l.state.Store(s)
	return l, jump, nil
}

// Record returns the stored form, as of the last Follow.
func (l *Line) Record() []byte {
	s := l.state.Load()
	record := pack.Number(pack.Number(pack.Number([]byte{recordVersion}, s.stamp), s.eras[0].ahead), len(s.eras)-1)
	for _, e := range s.eras[1:] {
		record = pack.Number(pack.Number(record, e.from), e.ahead)
	}
	return record
}

// Follow returns how far the date has jumped since the last call, or 0. Stamps do
// not depend on it, but dates trail a jump until it is called. One caller at a
// time may do so.
func (l *Line) Follow(now time.Time) (jump time.Duration) {
	if l == nil {
		return 0
	}
	old := l.state.Load()
	s := &state{now, old.stampAt(now), old.eras}
	if now.UnixMilli() != s.stamp+s.ahead() {
		jump = s.beginEra()
	}
	l.state.Store(s)
	return jump
}

func (s *state) ahead() int64 { return s.eras[len(s.eras)-1].ahead }

func (s *state) beginEra() (jump time.Duration) {
	before := time.UnixMilli(s.stamp + s.ahead())
	kept := s.eras[max(0, len(s.eras)+1-mostEras):]
	s.eras = append(slices.Clone(kept), era{s.stamp, s.at.UnixMilli() - s.stamp})
	return s.at.Sub(before)
}

func (s *state) stampAt(now time.Time) int64 {
	passed := s.stamp + now.Sub(s.at).Milliseconds()
	if dated := now.UnixMilli() - s.ahead(); max(dated-passed, passed-dated) <= tolerance {
		return dated
	}
	return passed
}

// Stamp takes a reading of this process's clock.
func (l *Line) Stamp(now time.Time) int64 {
	if l == nil {
		return now.UnixMilli()
	}
	return l.state.Load().stampAt(now)
}

// Date returns what the system's clock said at a stamp, in Unix milliseconds.
func (l *Line) Date(stamp int64) int64 {
	if l == nil {
		return stamp
	}
	eras := l.state.Load().eras
	i := len(eras) - 1
	for i > 0 && eras[i].from > stamp {
		i--
	}
	return stamp + eras[i].ahead
}

// First returns the earliest stamp whose Date is not before date.
func (l *Line) First(date int64) int64 {
	if l == nil {
		return date
	}
	eras := l.state.Load().eras
	stamp := date - eras[0].ahead
	for _, next := range eras[1:] {
		if stamp < next.from {
			break
		}
		stamp = max(next.from, date-next.ahead)
	}
	return stamp
}

// ByPresentClock takes a stamp in the form of a time, and returns the date that is
// as far from today's. That suits the start and the end of what is still running.
func (l *Line) ByPresentClock(stamp time.Time) time.Time {
	if l == nil || stamp.IsZero() {
		return stamp
	}
	return time.UnixMilli(stamp.UnixMilli() + l.state.Load().ahead())
}
