package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/weirmq/weir/internal/bench"
)

// options are the command line.
type options struct {
	weir, examples, dir, transport string
	results, page                  string
	saved                          bool
	tables                         []table
	brokers, workloads             []string // empty: all
	rounds                         int
	duration                       time.Duration
	scale                          float64
	variation                      variation
	// variations are the given flags that change the workloads. The targets are
	// set for none.
	variations []string
}

var variationFlags = []string{"transport", "size", "protocol", "properties", "qos", "topics", "window", "connections", "scale"}

func parseOptions(args []string, stderr io.Writer) (*options, error) {
	o, defaults := &options{}, bench.NewConfig(bench.Workload{})
	flags := flag.NewFlagSet("compare", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.StringVar(&o.weir, "weir", "bin/weir", "the Weir `program`")
	flags.StringVar(&o.examples, "examples", "bin/examples", "the `folder` that make examples fills")
	flags.StringVar(&o.dir, "dir", "", "a `folder` on the disk to measure (default: the user's cache folder)")
	flags.StringVar(&o.results, "results", "", "save each whole table in this `folder`")
	flags.StringVar(&o.page, "write", "", "rewrite the tables and the chart of this Markdown `file`")
	flags.BoolVar(&o.saved, "saved", false, "measure nothing, and take the tables from -results")
	flags.IntVar(&o.rounds, "rounds", 3, "runs of each broker and workload")
	flags.DurationVar(&o.duration, "duration", defaults.Duration, "length of a run")
	setup := flags.String("setup", "all", "all, or some of "+strings.Join(tableNames(), ","))
	brokers := flags.String("brokers", "", "some of weir,mosquitto,flashmq,relay (default: all that are found)")
	workloads := flags.String("workloads", "", "the rows to run (default: all)")
	flags.StringVar(&o.transport, "transport", "tcp", "tcp, tls, ws or wss")
	flags.Float64Var(&o.scale, "scale", 1, "share of the millions in the growth table")
	o.variation.define(flags, defaults)
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q: name workloads with -workloads", flags.Arg(0))
	}
	flags.Visit(func(f *flag.Flag) {
		o.variation.hasQoS = o.variation.hasQoS || f.Name == "qos"
		if slices.Contains(variationFlags, f.Name) && (f.Value.String() != f.DefValue || f.Name == "qos") {
			o.variations = append(o.variations, fmt.Sprintf("-%s=%s", f.Name, f.Value))
		}
	})
	o.brokers, o.workloads = splitList(*brokers), splitList(*workloads)
	if *workloads != "" && len(o.workloads) == 0 {
		return nil, errors.New("-workloads names none")
	}
	if err := o.check(); err != nil {
		return nil, err
	}
	return o, o.choose(splitList(*setup))
}

func (o *options) check() error {
	switch {
	case o.rounds < 1:
		return errors.New("-rounds must be at least 1")
	case !(o.scale >= 0.001 && o.scale <= 100):
		return fmt.Errorf("-scale must be from 0.001 to 100, not %v", o.scale)
	case !slices.Contains([]string{"tcp", "tls", "ws", "wss"}, o.transport):
		return fmt.Errorf("-transport must be tcp, tls, ws or wss, not %q", o.transport)
	case o.saved && o.results == "":
		return errors.New("-saved needs -results")
	case (o.page != "" || o.saved) && !o.whole():
		return errors.New("-write and -saved take whole tables: choose them with -setup, and leave out -workloads, -brokers and what varies a workload")
	}
	for _, name := range bench.WorkloadNames() {
		if config := o.config(name); config.Check() != nil {
			return config.Check()
		}
	}
	return nil
}

// choose keeps those of the named tables that have something to measure.
func (o *options) choose(names []string) error {
	for _, name := range names {
		if name != "all" && !slices.Contains(tableNames(), name) {
			return fmt.Errorf("-setup takes all, or some of %s; not %q", strings.Join(tableNames(), ", "), name)
		}
	}
	var rows []string
	o.tables = []table{conditions}
	for _, t := range tables {
		if slices.Contains(names, t.name) || slices.Contains(names, "all") && !t.optional {
			rows = append(rows, t.rows...)
			if o.wants(t.rows...) && (!t.weirOnly || len(o.brokers) == 0 || slices.Contains(o.brokers, "weir")) {
				o.tables = append(o.tables, t)
			}
		}
	}
	for _, name := range o.workloads {
		if !slices.Contains(rows, name) {
			return fmt.Errorf("unknown workload %q: these tables have %s", name, strings.Join(splitList(strings.Join(rows, ",")), ", "))
		}
	}
	if len(o.tables) == 1 {
		return errors.New("-setup names no table, or none that can do without weir among -brokers")
	}
	return nil
}

func tableNames() []string { return namesOf(tables, func(t table) string { return t.name }) }

// wants reports whether a row is to run, given the names that it goes by.
func (o *options) wants(names ...string) bool {
	return len(o.workloads) == 0 || slices.ContainsFunc(names, func(name string) bool { return slices.Contains(o.workloads, name) })
}

// whole reports whether the tables will have all their rows and columns, unvaried.
func (o *options) whole() bool { return len(o.workloads)+len(o.brokers)+len(o.variations) == 0 }

// splitList returns the distinct names in a list with commas.
func splitList(list string) (names []string) {
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
