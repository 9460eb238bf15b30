package main

import (
	"context"
	"fmt"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/internal/bench"
)

const (
	sizingCluster = "sizing"
	sizingDevices = 15_000
	// moreFilters is how many subscriptions a device adds to its first.
	moreFilters = 4
)

// sizer measures what each thing costs in a cluster: on the node that has the client,
// on any other node, in Kafka and in Redis.
type sizer struct {
	*session
	redis      service
	own, other sizedNode
	devices    []*sizingClient
	// watcher is on the other node. It publishes, and gets the wills.
	watcher *sizingClient
	costs   *grid
}

func measureSizing(ctx context.Context, s *session, out *section) (err error) {
	z := &sizer{session: s, devices: make([]*sizingClient, max(1, s.scaled(sizingDevices))), costs: newGrid(
		"One more", "Heap, its node:", "Heap, each other node:", "Kafka:", "Redis:", "CPU, its node:", "CPU, each other node:", "CPU, Kafka:", "CPU, Redis:")}
	if err := s.needKafka(ctx); err != nil {
		return err
	}
	if z.redis, err = s.startRedis(ctx); err != nil {
		return err
	}
	defer z.redis.Kill()
	for id, node := range []*sizedNode{&z.own, &z.other} {
		if *node, err = z.startNode(ctx, id); err != nil {
			return err
		}
		defer node.discard()
	}
	defer z.hangUp()
	notes, err := z.measureAll(ctx)
	out.Markdown = z.costs.with(fmt.Sprintf("Bytes and CPU time, each the mean of %s. Kafka's bytes are those of one replica, before compaction or trimming. "+
		"The heap is what is live, without the index's caches.", bench.Grouped(len(z.devices))), notes)
	return err
}

func (z *sizer) measureAll(ctx context.Context) (notes string, err error) {
	step := func(name string, each int, do func() error) {
		if err == nil {
			err = z.measureStep(ctx, name, each*len(z.devices), do)
		}
	}
	if z.watcher, err = dialSizing(ctx, z.other.url, codec.Connect{ClientID: "watcher"}); err != nil {
		return "", err
	}
	err = z.watcher.subscribe(ctx, "gone/#")
	step("connection with a clean session", 1, func() error {
		return z.connect(ctx, func(i int) codec.Connect {
			return codec.Connect{ClientID: fmt.Sprintf("guest-%09d", i), CleanStart: true}
		})
	})
	step("", 0, func() error { z.hangUp(); return nil })
	step("connection with a persistent session and a will", 1, func() error {
		return z.connect(ctx, func(i int) codec.Connect {
			return codec.Connect{ClientID: fmt.Sprintf("device-%08d", i), Will: &codec.Will{Topic: fmt.Sprintf("gone/%08d", i), Payload: []byte("offline"), QoS: 1}}
		})
	})
	step("first subscription of a session", 1, func() error { return z.subscribe(ctx, 0, 1) })
	step("further subscription", moreFilters, func() error { return z.subscribe(ctx, 1, moreFilters) })
	step("message to a connected session", 1, func() error {
		if err := z.publish(ctx); err != nil {
			return err
		}
		return z.eachDevice(func(i int) error { return z.devices[i].await(ctx, codec.TypePublish, 1) })
	})
	if err == nil {
		notes, err = z.measureJoin(ctx)
	}
	var wills time.Duration
	step("client of a node that dies", 1, func() (err error) {
		wills, err = z.loseNode(ctx)
		return err
	})
	step("message to an offline session", 1, func() error { return z.publish(ctx) })
	return notes + fmt.Sprintf(" One survivor publishes %s wills a second.", bench.Grouped(float64(len(z.devices))/wills.Seconds())), err
}

// measureStep adds a row, unless count is 0.
func (z *sizer) measureStep(ctx context.Context, name string, count int, do func() error) error {
	before, err := z.weigh(ctx)
	if err != nil {
		return err
	}
	began := z.cpuTimes()
	if err = do(); err == nil {
		err = z.settle(ctx)
	}
	if err != nil || count == 0 {
		return err
	}
	ended := z.cpuTimes()
	after, err := z.weigh(ctx)
	row := []string{name}
	for i := range after {
		if row = append(row, bench.Grouped(max(0, (after[i]-before[i])/float64(count)))); after[i] == 0 {
			row[len(row)-1] = nothing
		}
	}
	for i := range ended {
		if row = append(row, bench.Micros((ended[i]-began[i]).Seconds()*1e6/float64(count))); ended[i] == 0 {
			row[len(row)-1] = nothing
		}
	}
	z.costs.add(row...)
	fmt.Fprintln(z.progress, "sizing", row)
	return err
}

// settle lets progress be saved and checkpoints pass, and has the other node catch up.
func (z *sizer) settle(ctx context.Context) error {
	select {
	case <-time.After(time.Second):
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	probe, err := dialSizing(ctx, z.other.url, codec.Connect{ClientID: "probe", CleanStart: true})
	if err == nil {
		probe.close()
	}
	return err
}

func (z *sizer) measureJoin(ctx context.Context) (string, error) {
	began := time.Now()
	node, err := z.startNode(ctx, 2)
	if err != nil {
		return "", err
	}
	took := time.Since(began)
	defer node.discard()
	// A device has a claim, a session, a will, a presence and its subscriptions, and
	// each guest has left a claim and its removal.
	records := len(z.devices) * (5 + moreFilters + 2)
	return fmt.Sprintf("A new node is ready after %.1f s, with %s of CPU for each of %s records.",
		took.Seconds(), bench.Micros((node.cpuTime()-z.other.startCPU).Seconds()*1e6/float64(records)), bench.Grouped(records)), node.stop(ctx)
}

// loseNode returns the time from the first will to the last.
func (z *sizer) loseNode(ctx context.Context) (time.Duration, error) {
	z.own.discard()
	if err := z.watcher.await(ctx, codec.TypePublish, 1); err != nil {
		return 0, err
	}
	began := time.Now()
	err := z.watcher.await(ctx, codec.TypePublish, len(z.devices))
	return time.Since(began), err
}
