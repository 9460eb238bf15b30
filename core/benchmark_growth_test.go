package core_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/weirmq/weir/core"
	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/sdk"
)

// The benchmarks of this package are rows of `make bench`. Each runs once.
var (
	population = flag.Int("population", 1_000_000, "connections, sessions or retained messages in a benchmark")
	duration   = flag.Duration("duration", 3*time.Second, "how long a benchmark measures a rate")
)

const (
	joiningAtOnce = 4096
	retainedSize  = 256
	patience      = time.Minute
)

// held returns the bytes of the live heap and of the stacks.
func held() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc + stats.StackInuse)
}

// enrol returns once devices from first up to end have a subscription each. Those
// with persistent sessions then hang up.
func enrol(b *testing.B, broker *core.Broker, first, end int, persistent bool) {
	subscribed := make(chan struct{}, joiningAtOnce)
	receive := func(c *memoryClient, frame codec.Frame) {
		if frame.Type() == codec.TypeSuback {
			if subscribed <- struct{}{}; persistent {
				_ = c.Close()
			}
		}
	}
	timeout := time.NewTimer(patience)
	for next, done := first, first; done < end; done++ {
		for ; next < min(end, done+joiningAtOnce); next++ {
			id := fmt.Sprintf("device-%07d", next)
			(&memoryClient{receive: receive}).join(b, broker, codec.Connect{ClientID: id, CleanStart: !persistent}, "fleet/"+id+"/cmd", 1)
		}
		if done%joiningAtOnce == 0 {
			timeout.Reset(patience)
		}
		select {
		case <-subscribed:
		case <-timeout.C:
			b.Fatalf("only %d of %d devices have subscribed", done, end)
		}
	}
}

// BenchmarkConnections compares what a connection holds among few and among many.
// One in memory has a goroutine that reads it, as one with TLS has.
func BenchmarkConnections(b *testing.B) {
	o := options(b.TempDir()).InMemory()
	o.Limits.Connections = *population
	broker, _ := run(b, o)
	empty, few := held(), *population/10
	enrol(b, broker, 0, few, false)
	b.ReportMetric((held()-empty)/float64(few), "B/connection-of-few")
	enrol(b, broker, few, *population, false)
	b.ReportMetric((held()-empty)/float64(*population), "B/connection")
	if open := control.Of(broker).Stats().Connections; open != int64(*population) {
		b.Fatalf("%d connections are open", open)
	}
}

// BenchmarkRestart gives each device a retained message and a session, and then
// starts the broker again, on one processor.
func BenchmarkRestart(b *testing.B) {
	o, count := options(b.TempDir()).InMemory(), float64(*population)
	broker, stop := run(b, o)
	empty := held()
	retain(b, broker, *population)
	b.ReportMetric((held()-empty)/count, "B/retained")
	b.ReportMetric(retainedSize, "B/payload")
	enrol(b, broker, 0, *population, true)
	stop()

	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	debug.FreeOSMemory() // a new process has to be given its memory too
	stopped, start := held(), time.Now()
	again, _ := run(b, o)
	b.ReportMetric(time.Since(start).Seconds(), "s/restart")
	b.ReportMetric((held()-stopped)/count, "B/device")
	if err, found := control.Of(again).Ready(), control.Of(again).Stats().Sessions; err != nil || found != int64(*population) {
		b.Fatalf("it has %d of %d sessions: %v", found, *population, err)
	}
}

func retain(b *testing.B, broker *core.Broker, count int) {
	noise, batch := rand.NewChaCha8([32]byte{}), []*sdk.Message(nil)
	for i := range count {
		message := &sdk.Message{Topic: fmt.Sprintf("fleet/device-%07d/state", i), Payload: make([]byte, retainedSize), Qos: 1, Retain: true}
		_, _ = noise.Read(message.Payload)
		if batch = append(batch, message); len(batch) == joiningAtOnce || i == count-1 {
			if err := broker.Publish(b.Context(), batch...); err != nil {
				b.Fatal(err)
			}
			batch = batch[:0]
		}
	}
}
