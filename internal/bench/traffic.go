package bench

import (
	"math"
	"os"
	"slices"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/bench/netloop"
	"github.com/weirmq/weir/internal/bench/proc"
)

// turnSize is how much is written before the loop reads again. Without a bound,
// filling the windows with large messages would keep deliveries waiting.
const turnSize = 256 << 10

// pacedWrites bounds a turn's writes at a fixed rate, where nearly every publisher
// has a little to send. The subscriber's acknowledgements would otherwise wait for
// all of them, and its window would limit the broker.
const pacedWrites = 8

// traffic is the measured part of a run, and the drain after it.
type traffic struct {
	config     *Config
	fleet      *fleet
	publishers []*publisher
	awake      []*publisher
	schedule   schedule
	payload    payload
	message    codec.Publish // all publishers encode from it

	published, acknowledged, unsent           uint64
	delivered, reordered, duplicates, corrupt uint64
	latency                                   latencies

	storm storm
	// unheard has publishers wait only for acknowledgements, as the subscribers are away.
	unheard bool
	// watch, if set, is called in each turn of the measured time, and may end that.
	watch    func(now time.Duration) (enough bool)
	end      time.Duration
	progress stallWatch

	first, last sample // around the measured time
	reported    sample // at the last progress report
	draining    bool
}

// sample is a reading of the clock and the meters.
type sample struct {
	at           time.Duration
	delivered    uint64
	broker, load proc.Usage
	processCPU   []time.Duration // the parts of broker.CPU
}

func takeSample(brokerPIDs []int) (s sample, err error) {
	s.at = netloop.Now()
	s.load, _ = proc.Read(os.Getpid()) // zero where it cannot be read
	for _, pid := range brokerPIDs {
		usage, err := proc.Read(pid)
		if err != nil {
			return sample{at: s.at, load: s.load}, err
		}
		s.broker.CPU += usage.CPU
		s.broker.Resident += usage.Resident
		s.processCPU = append(s.processCPU, usage.CPU)
	}
	return s, nil
}

func newTraffic(f *fleet) *traffic {
	c := f.config
	t := &traffic{config: c, fleet: f, payload: newPayload(c.Size), latency: newLatencies()}
	t.message = codec.Publish{QoS: byte(c.QoS), Payload: t.payload}
	if c.Properties {
		t.message.Properties = typicalProperties()
	}
	t.cast()
	return t
}

// start begins the measured time.
func (t *traffic) start() (err error) {
	if t.first, err = takeSample(t.config.BrokerPIDs); err != nil {
		return err
	}
	start := netloop.Now()
	t.first.at, t.reported.at, t.fleet.lastReport = start, start, start
	t.schedule = newSchedule(t.config, start)
	t.end = math.MaxInt64
	if t.config.Messages == 0 {
		t.end = start + min(t.config.Duration, t.end-start)
	}
	return nil
}

// step does what is due, and returns when there is more. The traffic is over
// once every message is accounted for, or the rest is given up on.
func (t *traffic) step(now time.Duration) (next time.Duration, over bool, err error) {
	if t.fleet.reportDue(now) {
		t.report(now)
	}
	if t.watch != nil && now < t.end && t.watch(now) {
		t.end = now
	}
	next = math.MaxInt64
	if now < t.end {
		next, err = min(t.end, t.publish(now)), t.storm.step(t.fleet, now)
	} else {
		err = t.stopSending()
	}
	settled := (t.missing() == 0 || t.unheard) && t.unacknowledged() == 0
	stalled := t.progress.stalled(t.published+t.acknowledged+t.delivered, now) > t.config.Drain
	return next, settled && t.published >= t.schedule.total || !settled && stalled && (t.draining || t.config.Messages > 0), err
}

// publish gives turns to the publishers that may have something to send, and
// returns when there is more to do.
func (t *traffic) publish(now time.Duration) time.Duration {
	s, publishers := &t.schedule, uint64(len(t.publishers))
	before := s.released
	s.release(now)
	for i := range min(s.released-before, publishers) {
		t.publishers[(before+i)%publishers].wake()
	}
	served, most := 0, len(t.awake)
	if s.paced() {
		most = min(most, pacedWrites)
	}
	for written := 0; served < most && written < turnSize; served++ {
		written += t.awake[served].publish()
	}
	if t.awake = slices.Delete(t.awake, 0, served); len(t.awake) > 0 {
		return 0
	}
	if s.paced() && s.released < s.total {
		return s.due(s.released)
	}
	return math.MaxInt64
}

// stopSending ends the measured time, if it has not ended yet.
func (t *traffic) stopSending() (err error) {
	if t.draining {
		return nil
	}
	t.draining = true
	if t.schedule.paced() || t.config.Messages > 0 {
		t.unsent = t.schedule.released - t.published
	}
	t.schedule.stop()
	t.last, err = takeSample(t.config.BrokerPIDs)
	t.last.delivered = t.delivered
	return err
}

func (t *traffic) missing() uint64 {
	return t.published*uint64(t.config.receivers()) - t.delivered
}

func (t *traffic) unacknowledged() uint64 {
	if t.config.QoS == 0 {
		return 0
	}
	return t.published - t.acknowledged
}

func (t *traffic) report(now time.Duration) {
	progress := Progress{
		Phase: Running, Elapsed: now - t.first.at, Connected: t.fleet.ready, Clients: len(t.fleet.clients),
		Rate:      float64(t.delivered-t.reported.delivered) / (now - t.reported.at).Seconds(),
		Delivered: t.delivered, Outstanding: t.missing(),
	}
	if t.config.Shape == Idle {
		progress.Phase = Holding
	} else if t.draining {
		progress.Phase = Draining
	}
	t.reported = sample{at: now, delivered: t.delivered}
	t.config.Progress(progress)
}
