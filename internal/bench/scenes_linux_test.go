package bench

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/weirmq/weir/internal/bench/relay"
	"github.com/weirmq/weir/internal/testrig/mosquitto"
)

func TestRelayDeliversEveryWorkload(t *testing.T) {
	port := mosquitto.FreePort(t)
	address := fmt.Sprint("127.0.0.1:", port)
	ctx, stop := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	defer serving.Wait()
	defer stop()
	serving.Go(func() {
		defer stop()
		if err := relay.Serve(ctx, port); err != nil {
			t.Error(err)
		}
	})
	for ctx.Err() == nil {
		if conn, err := net.Dial("tcp", address); err == nil {
			conn.Close()
			break
		}
	}
	for _, name := range WorkloadNames() {
		wantComplete(t, brief(t, name, address))
	}
	large := brief(t, "fanin-q1", address)
	large.Size, large.Window, large.Messages, large.Version = 300_000, 4, 4, "5"
	wantComplete(t, large)
}

func TestBacklogIsDrainedWhole(t *testing.T) {
	t.Parallel()
	run := func(settings ...string) (*BacklogResult, error) {
		broker := mosquitto.Start(t, settings...)
		stored, live := brief(t, "fanin-q1", broker.Addr), brief(t, "ping-q1", broker.Addr)
		stored.Messages, stored.BrokerPIDs, live.Messages, live.Duration = 1500, []int{broker.PID()}, 0, 20*time.Millisecond
		if len(settings) == 1 {
			stored.Messages, stored.Drain = 20, lossPatience
		}
		return RunBacklog(t.Context(), stored, live, 1)
	}
	result, err := run(unlimited...)
	if err != nil || len(result.Resident) != residentSamples || result.FillRate <= 0 || len(result.Rounds) != 1 {
		t.Errorf("got %+v, %v", result, err)
	}
	if _, err := run("max_queued_messages 50"); err == nil || !strings.Contains(err.Error(), "missing") {
		t.Errorf("a broker that drops gave %v", err)
	}
}

func TestStalledSubscriberGetsNothing(t *testing.T) {
	broker := mosquitto.Start(t, unlimited...)
	bothDrivers(t, func(t *testing.T, portable bool) {
		fanIn, fanOut := brief(t, "fanin-q1", broker.Addr), brief(t, "fanout-q0", broker.Addr)
		fanIn.Stalled, fanIn.portable = 1, portable
		results, err := RunMixed(t.Context(), []Config{fanIn, fanOut})
		if err != nil {
			t.Fatal(err)
		}
		for i, c := range []Config{fanIn, fanOut} {
			if r := results[i]; r.Err() != nil || r.Delivered != uint64(c.Publishers*c.Messages*c.Subscribers) {
				t.Errorf("got %v", r)
			}
		}
	})
}

func TestStormBringsEveryClientBack(t *testing.T) {
	c := brief(t, "idle", mosquitto.Start(t).Addr)
	c.Storm, c.Duration = time.Nanosecond, patience
	f, err := prepare(&c)
	if err != nil {
		t.Fatal(err)
	}
	defer f.leave()
	storms := newTraffic(f)
	storms.watch = func(time.Duration) bool { return storms.storm.connects == 2*c.Subscribers }
	results, err := measure(t.Context(), storms)
	if err != nil || results[0].Err() != nil || results[0].ConnectsPerSecond <= 0 || f.accepted != 3*c.Subscribers {
		t.Errorf("after %d connections: %v, %v", f.accepted, results, err)
	}
}
