package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/weirmq/weir/internal/bench"
)

// diskShare is how much of the disk's rate shows that the disk is the limit.
const diskShare = 0.8

// variant is fanin-q1 with one thing changed.
type variant struct {
	name, title string
	transport   string
	change      func(*bench.Config)
}

var variants = []variant{
	{name: "1k", title: "payloads of 1 KiB", change: func(c *bench.Config) { c.Size = 1 << 10 }},
	{name: "64k", title: "payloads of 64 KiB, window 4", change: func(c *bench.Config) { c.Size, c.Window = 64<<10, 4 }},
	{name: "mqtt5", title: "MQTT 5 with five properties", change: func(c *bench.Config) { c.Version, c.Properties = "5", true }},
	{name: "tls", title: "TLS", transport: "tls"},
	{name: "websocket", title: "WebSocket", transport: "ws"},
	{name: "qos2", title: "QoS 2", change: func(c *bench.Config) { c.QoS = 2 }},
	{name: "topics", title: "100,000 topics", change: func(c *bench.Config) { c.Topics = 100_000 }},
	{name: "crowd", title: "2,000 publishers, window 4, to 3 subscribers; topics of 10 levels", change: func(c *bench.Config) {
		c.Publishers, c.Window, c.Subscribers, c.TopicPrefix = 2000, 4, 3, "bench/europe/north/plant-7/hall-2/line-4/cell-9"
	}},
}

// configs returns what the brokers run, and what the relay does: it has only
// plain TCP and QoS 1, so for more than that it stands in with the plain workload.
func (v variant) configs(o *options) (varied, relayed bench.Config) {
	varied = o.config("fanin-q1")
	if varied.Name = v.name; v.change != nil {
		v.change(&varied)
	}
	if v.transport != "" || varied.QoS == 2 {
		return varied, o.config("fanin-q1")
	}
	return varied, varied
}

func measureVariants(ctx context.Context, s *session, out *section) error {
	const diskRow = "variants"
	groups := [][]entry{{s.diskEntry(diskRow)}}
	for _, v := range variants {
		if s.wants(v.name) {
			varied, relayed := v.configs(s.options)
			try := func(ctx context.Context, c contender) outcome {
				c.transport = cmp.Or(v.transport, c.transport)
				return s.measure(ctx, c, varied)
			}
			groups = append(groups, append(s.field(v.name, throughput, try, weirName, mosquittoName), s.standard(relayed, relayName)...))
		}
	}
	if err := s.interleave(ctx, s.rounds, groups...); err != nil {
		return err
	}

	g := newGrid("`fanin-q1`, deliveries/s, with", "Weir:", "Mosquitto:", "Limit:", "Ratio:", "Target", "Verdict")
	for _, v := range variants {
		if !s.wants(v.name) {
			continue
		}
		varied, relayed := v.configs(s.options)
		weir, mosquitto := s.figure(v.name, weirName, throughput), s.figure(v.name, mosquittoName, throughput)
		target, bound := "≥ 1×", mosquitto
		if disk := s.diskBound(diskRow, varied); disk.valid() && disk.value < mosquitto.value {
			bound = exactly(diskShare * disk.value)
			target = fmt.Sprintf("≥ %g× the disk: %s", diskShare, throughput.cell(bound))
		}
		g.add(v.title, throughput.cell(weir), throughput.cell(mosquitto), s.limit(relayed.Name, diskRow, varied, throughput),
			ratio(weir, mosquitto), target, s.verdict(throughput, weir, bound))
	}
	out.Markdown = g.with(limitNote, "For TLS, WebSocket and QoS 2 it is that of plain `fanin-q1`.", s.describeDisk(diskRow),
		"Where Mosquitto passes more than the disk takes at its best, the disk sets the target.")
	return nil
}
