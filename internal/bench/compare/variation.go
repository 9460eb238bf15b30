package main

import (
	"cmp"
	"flag"

	"github.com/weirmq/weir/internal/bench"
)

// variation holds the flags that are passed on to every workload.
type variation struct {
	size, qos, topics, window, connections int
	protocol                               string
	properties, hasQoS                     bool
}

func (v *variation) define(flags *flag.FlagSet, defaults bench.Config) {
	flags.IntVar(&v.size, "size", defaults.Size, "payload size in bytes")
	flags.StringVar(&v.protocol, "protocol", defaults.Version, "MQTT version: 3.1, 3.1.1 or 5")
	flags.BoolVar(&v.properties, "properties", false, "add MQTT 5 properties to every message")
	flags.IntVar(&v.qos, "qos", 0, "0, 1 or 2 (default: the workload's)")
	flags.IntVar(&v.topics, "topics", 0, "distinct topics (default: the workload's)")
	flags.IntVar(&v.window, "window", 0, "undelivered messages allowed to each publisher (default: the workload's)")
	flags.IntVar(&v.connections, "connections", 0, "connections of idle (default: the workload's)")
}

// config returns a standard workload, as the flags vary it.
func (o *options) config(name string) bench.Config {
	workload, err := bench.FindWorkload(name)
	if err != nil {
		panic(err) // the names are this program's own
	}
	c, v := bench.NewConfig(workload), o.variation
	c.Duration, c.Size, c.Version, c.Properties = o.duration, v.size, v.protocol, v.properties
	if v.hasQoS {
		c.QoS = v.qos
	}
	if c.Shape == bench.Idle {
		c.Subscribers = cmp.Or(v.connections, c.Subscribers)
	} else {
		c.Topics, c.Window = v.topics, cmp.Or(v.window, c.Window)
	}
	return c
}
