package bench

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Phase is the part of a run that is under way.
type Phase string

// The phases. Idle workloads hold their connections where others run and drain.
const (
	Connecting Phase = "connecting"
	Running    Phase = "running"
	Holding    Phase = "holding"
	Draining   Phase = "draining"
)

// Progress is the state of a run.
type Progress struct {
	Phase              Phase
	Elapsed            time.Duration
	Connected, Clients int
	// Rate is the deliveries a second since the last report.
	Rate                   float64
	Delivered, Outstanding uint64
}

func (p Progress) String() string {
	if p.Phase == Connecting {
		return fmt.Sprintf("%s: %s of %s clients", p.Phase, Grouped(p.Connected), Grouped(p.Clients))
	}
	head := fmt.Sprintf("%s %v", p.Phase, p.Elapsed.Round(time.Second))
	if p.Phase == Holding {
		return fmt.Sprintf("%s: %s connections", head, Grouped(p.Connected))
	}
	return fmt.Sprintf("%s: %s deliveries/s, %s so far, %s outstanding", head, Grouped(p.Rate), Grouped(p.Delivered), Grouped(p.Outstanding))
}

// String is the report for people, in several lines.
func (r *Result) String() string {
	var text strings.Builder
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&text, "%-11s %s\n", label, fmt.Sprintf(format, args...))
	}
	where := r.URL
	if r.SubscriberURL != "" {
		where += " to " + r.SubscriberURL
	}
	line("workload", "%s on %s, MQTT %s, QoS %d", r.Name, where, r.Version, r.QoS)
	line("clients", "%s publishing, %s subscribing; %s connects/s", Grouped(r.Publishers), Grouped(r.Subscribers), Grouped(r.ConnectsPerSecond))
	if r.Shape != Idle {
		line("messages", "%s published, %s delivered; %s bytes each, window %d", Grouped(r.Published), Grouped(r.Delivered), Grouped(r.Size), r.Window)
		line("throughput", "%s deliveries/s over %.2f s", Grouped(r.DeliveriesPerSecond), r.Seconds)
		if l := r.Latency; l != nil {
			line("latency", "p50 %s, p90 %s, p99 %s, p99.9 %s, max %s", Micros(l.P50), Micros(l.P90), Micros(l.P99), Micros(l.P999), Micros(l.Max))
		}
		line("faults", "%s missing, %s reordered, %s duplicated, %s corrupt", Grouped(r.Missing), Grouped(r.Reordered), Grouped(r.Duplicates), Grouped(r.Corrupt))
		if r.LoadCPU > 0 {
			line("load CPU", "%.0f%% of a core", 100*r.LoadCPU)
		}
	}
	if b := r.Broker; b != nil {
		if b.CPUPerDelivery > 0 {
			line("broker CPU", "%.0f%% of a core, %s a delivery", 100*b.CPU, Micros(b.CPUPerDelivery/1e3))
		}
		line("broker RAM", "%.1f MB resident, %s bytes more for each connection", float64(b.Resident)/1e6, Grouped(b.ResidentPerConnection))
	}
	for _, warning := range r.Warnings {
		line("warning", "%s", warning)
	}
	if len(r.Void) > 0 {
		line("VOID", "%s", strings.Join(r.Void, "; "))
	}
	return text.String()
}

// Grouped rounds a number and puts commas between its thousands.
func Grouped[N int | uint64 | float64](number N) string {
	rounded := math.Round(float64(number))
	digits := strconv.FormatFloat(math.Abs(rounded), 'f', 0, 64)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	if rounded < 0 {
		return "-" + digits
	}
	return digits
}

// Micros writes a time given in microseconds, to three digits in a fitting unit.
func Micros(us float64) string {
	value := us * 1e3
	for _, unit := range []string{"ns", "µs", "ms"} {
		if value < 999.5 {
			return fmt.Sprintf("%.3g %s", value, unit)
		}
		value /= 1e3
	}
	return fmt.Sprintf("%.2f s", value)
}
