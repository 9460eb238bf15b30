package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/weirmq/weir/internal/bench"
)

// options are the command line.
type options struct {
	weir, examples, dir, transport string
	brokers                        []string // empty: all that are found
	rounds                         int
	duration                       time.Duration
	configs                        []bench.Config // one for each workload
	oneNode                        bool
	clusterConfigs                 []bench.Config // those that are to run on a cluster
	trials                         []trial
	// variations are the given flags that change the workloads. The targets are
	// set for none.
	variations []string
}

// variation holds the flags that are passed on to every workload.
type variation struct {
	size, qos, topics, window, connections int
	protocol                               string
	properties                             bool
}

var variationFlags = []string{"transport", "size", "protocol", "properties", "qos", "topics", "window", "connections"}

func parseOptions(args []string, stderr io.Writer) (*options, error) {
	o, v, defaults := &options{}, variation{}, bench.NewConfig(bench.Workload{})
	flags := flag.NewFlagSet("compare", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&o.weir, "weir", "bin/weir", "the Weir `program`")
	flags.StringVar(&o.examples, "examples", "bin/examples", "the `folder` that make examples fills")
	flags.StringVar(&o.dir, "dir", "", "a `folder` on the disk to measure (default: the user's cache folder)")
	flags.IntVar(&o.rounds, "rounds", 3, "runs of each broker and workload")
	flags.DurationVar(&o.duration, "duration", defaults.Duration, "length of a run")
	setup := flags.String("setup", "all", "one-node, cluster, extensions or all")
	brokers := flags.String("brokers", "", "some of weir,mosquitto,flashmq (default: Weir and the peers that are found)")
	workloads := flags.String("workloads", strings.Join(bench.WorkloadNames(), ","), "workloads to run")
	flags.StringVar(&o.transport, "transport", "tcp", "tcp, tls, ws or wss")
	flags.IntVar(&v.size, "size", defaults.Size, "payload size in bytes")
	flags.StringVar(&v.protocol, "protocol", defaults.Version, "MQTT version: 3.1, 3.1.1 or 5")
	flags.BoolVar(&v.properties, "properties", false, "add MQTT 5 properties to every message")
	flags.IntVar(&v.qos, "qos", 0, "0, 1 or 2 (default: the workload's)")
	flags.IntVar(&v.topics, "topics", 0, "distinct topics (default: the workload's)")
	flags.IntVar(&v.window, "window", 0, "undelivered messages allowed to each publisher (default: the workload's)")
	flags.IntVar(&v.connections, "connections", 0, "connections of idle (default: the workload's)")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	switch {
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q: name workloads with -workloads", flags.Arg(0))
	case !slices.Contains([]string{"one-node", "cluster", "extensions", "all"}, *setup):
		return nil, fmt.Errorf("-setup must be one-node, cluster, extensions or all, not %q", *setup)
	case o.rounds < 1:
		return nil, errors.New("-rounds must be at least 1")
	case !slices.Contains([]string{"tcp", "tls", "ws", "wss"}, o.transport):
		return nil, fmt.Errorf("-transport must be tcp, tls, ws or wss, not %q", o.transport)
	}
	given := map[string]bool{}
	flags.Visit(func(f *flag.Flag) {
		given[f.Name] = true
		if slices.Contains(variationFlags, f.Name) && (f.Value.String() != f.DefValue || f.Name == "qos") {
			o.variations = append(o.variations, fmt.Sprintf("-%s=%s", f.Name, f.Value))
		}
	})
	o.brokers = splitList(*brokers)
	for _, name := range splitList(*workloads) {
		workload, err := bench.FindWorkload(name)
		if err != nil {
			return nil, err
		}
		config := v.apply(bench.NewConfig(workload), given)
		config.Duration = o.duration
		if err := config.Check(); err != nil {
			return nil, err
		}
		o.configs = append(o.configs, config)
	}
	if len(o.configs) == 0 {
		return nil, errors.New("-workloads names none")
	}
	return o, o.divide(*setup)
}

// divide decides what runs on one node, on a cluster and with extensions.
func (o *options) divide(setup string) error {
	wanted := func(part string) bool { return setup == part || setup == "all" }
	o.oneNode = wanted("one-node")
	if len(o.brokers) == 0 || slices.Contains(o.brokers, "weir") {
		for _, config := range o.configs {
			if _, has := clusterGoals[config.Name]; has && wanted("cluster") {
				o.clusterConfigs = append(o.clusterConfigs, config)
			}
			if wanted("extensions") {
				o.trials = append(o.trials, trialsOn(config)...)
			}
		}
	}
	if o.oneNode || len(o.clusterConfigs)+len(o.trials) > 0 {
		return nil
	}
	choices := map[string]string{"cluster": strings.Join(slices.Sorted(maps.Keys(clusterGoals)), ", "), "extensions": "fanin-q1, idle"}
	return fmt.Errorf("-setup %s needs weir among -brokers, and among -workloads one of %s", setup, choices[setup])
}

func (v variation) apply(c bench.Config, given map[string]bool) bench.Config {
	c.Size, c.Version, c.Properties = v.size, v.protocol, v.properties
	if given["qos"] {
		c.QoS = v.qos
	}
	if c.Shape == bench.Idle {
		if given["connections"] {
			c.Subscribers = v.connections
		}
		return c
	}
	c.Topics = v.topics
	if given["window"] {
		c.Window = v.window
	}
	return c
}

// splitList returns the distinct names in a list with commas.
func splitList(list string) (names []string) {
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
