package bench

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// Result is the outcome of a run.
type Result struct {
	Workload
	URL           string  `json:"url"`
	SubscriberURL string  `json:"subscriber_url,omitempty"`
	Version       string  `json:"protocol"`
	Properties    bool    `json:"properties"`
	Size          int     `json:"size"`
	Topics        int     `json:"topics"`
	Rate          float64 `json:"rate"`

	// Void says why the figures do not count; it is empty if they do.
	Void     []string `json:"void"`
	Warnings []string `json:"warnings,omitempty"`

	// Seconds is the measured time, which leaves out connecting and draining.
	Seconds             float64  `json:"seconds"`
	DeliveriesPerSecond float64  `json:"deliveries_per_second"`
	Latency             *Latency `json:"latency_us,omitempty"`
	// ConnectsPerSecond counts a subscriber once it has its SUBACK. With storms,
	// it is their rate.
	ConnectsPerSecond float64 `json:"connects_per_second"`
	Counts
	// LoadCPU is the share of one core that the run itself used, where known.
	LoadCPU float64      `json:"load_cpu,omitempty"`
	Broker  *BrokerUsage `json:"broker,omitempty"`
}

// Counts cover the whole run, its drain included.
type Counts struct {
	Published uint64 `json:"published"`
	// Unsent were due, but still held back by a window at the end.
	Unsent         uint64 `json:"unsent"`
	Unacknowledged uint64 `json:"unacknowledged"`
	// Delivered counts a message once for each subscriber that got it.
	Delivered uint64 `json:"delivered"`
	Missing   uint64 `json:"missing"`
	// Reordered arrived after a later message of the same publisher.
	Reordered  uint64 `json:"reordered"`
	Duplicates uint64 `json:"duplicates"`
	// Corrupt had another payload or QoS, or were meant for another subscriber.
	Corrupt uint64 `json:"corrupt"`
}

// BrokerUsage is what the broker's processes used in the measured time.
type BrokerUsage struct {
	// CPU is in cores, and CPUByProcess its parts, in the order of Config.BrokerPIDs.
	CPU            float64   `json:"cpu"`
	CPUByProcess   []float64 `json:"cpu_by_process"`
	CPUPerDelivery float64   `json:"cpu_ns_per_delivery"`
	Resident       int64     `json:"resident_bytes"`
	// ResidentPerConnection is the growth since before the first connection.
	ResidentPerConnection float64 `json:"resident_bytes_per_connection"`
}

func newResult(f *fleet, connecting time.Duration) *Result {
	c, urls := f.config, append(f.urls(), "")
	return &Result{
		Workload: c.Workload, URL: urls[0], SubscriberURL: urls[1], Version: c.Version, Properties: c.Properties,
		Size: c.Size, Topics: c.topicsPerGroup(), Rate: c.Rate, Void: []string{},
		ConnectsPerSecond: ratio(float64(c.clients()), connecting.Seconds()),
	}
}

// fill enters what t measured. The sample is from before the first connection.
func (r *Result) fill(t *traffic, unloaded sample, failure error) {
	r.Counts = Counts{
		Published: t.published, Unsent: t.unsent, Unacknowledged: t.unacknowledged(),
		Delivered: t.delivered, Missing: t.missing(), Reordered: t.reordered, Duplicates: t.duplicates, Corrupt: t.corrupt,
	}
	r.judge(failure)
	if t.config.Storm > 0 {
		r.ConnectsPerSecond = ratio(float64(t.storm.connects), t.storm.took.Seconds())
	}
	r.Latency = t.latency.summary()
	r.Seconds = max(t.last.at-t.first.at, 0).Seconds()
	r.DeliveriesPerSecond = ratio(float64(t.last.delivered), r.Seconds)
	r.LoadCPU = ratio((t.last.load.CPU - t.first.load.CPU).Seconds(), r.Seconds)
	if broker := t.last.broker; broker.Resident > 0 {
		cpu := broker.CPU - t.first.broker.CPU
		r.Broker = &BrokerUsage{
			CPU:                   ratio(cpu.Seconds(), r.Seconds),
			CPUPerDelivery:        ratio(float64(cpu), float64(t.last.delivered)),
			Resident:              broker.Resident,
			ResidentPerConnection: float64(broker.Resident-unloaded.broker.Resident) / float64(r.clients()),
		}
		for i, before := range t.first.processCPU {
			r.Broker.CPUByProcess = append(r.Broker.CPUByProcess, ratio((t.last.processCPU[i]-before).Seconds(), r.Seconds))
		}
	}
	if r.Rate > 0 && r.Unsent > r.Published/100 {
		r.Warnings = append(r.Warnings, fmt.Sprintf("the rate was not reached: %d messages were due but not sent", r.Unsent))
	}
}

func (r *Result) judge(failure error) {
	if failure != nil {
		r.Void = append(r.Void, failure.Error())
	}
	fault := func(count uint64, name string) {
		if count > 0 {
			r.Void = append(r.Void, fmt.Sprintf("%d %s", count, name))
		}
	}
	if r.Shape != Idle && r.Published == 0 {
		r.Void = append(r.Void, "nothing was published")
	}
	fault(r.Missing, "missing")
	fault(r.Reordered, "reordered")
	fault(r.Corrupt, "corrupt")
	fault(r.Unacknowledged, "unacknowledged")
	if r.QoS != 1 { // "at least once" allows them
		fault(r.Duplicates, "duplicated")
	}
}

// Err returns why the run is void, or nil.
func (r *Result) Err() error {
	if len(r.Void) == 0 {
		return nil
	}
	return errors.New(strings.Join(r.Void, "; "))
}

func ratio(a, b float64) float64 {
	if b <= 0 {
		return 0
	}
	return a / b
}
