// Command compare measures Weir beside the other brokers on PATH, each pinned
// to one core with the load on another, then a cluster of two nodes on a Kafka
// and a Redis of its own, then Weir with extensions, and prints Markdown tables.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	var err error
	if os.Getenv(loadVariable) != "" {
		err = serveLoad(ctx, os.Stdin, os.Stdout)
	} else {
		err = run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	}
	stop()
	if err != nil && !errors.Is(err, flag.ErrHelp) {
		fmt.Fprintln(os.Stderr, "compare:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	o, err := parseOptions(args, stderr)
	if err != nil {
		return err
	}
	contenders, err := findContenders(o, stderr)
	if err != nil {
		return err
	}
	r, err := newRig(o)
	if err != nil {
		return err
	}
	defer os.RemoveAll(r.dir)
	machine, err := describeMachine(r.dir)
	if err != nil {
		return err
	}

	var void bool
	for _, part := range []struct {
		wanted  bool
		compare func(context.Context, *rig, *options, []contender, io.Writer) (outcomes, error)
		report  func(*options, []contender, outcomes, string) string
	}{
		{o.oneNode, compareOneNode, report},
		{len(o.clusterConfigs) > 0, compareCluster, clusterReport},
		{len(o.trials) > 0, compareExtensions, extensionsReport},
	} {
		if !part.wanted {
			continue
		}
		results, err := part.compare(ctx, r, o, contenders, stderr)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprintln(stdout, part.report(o, contenders, results, machine)); err != nil {
			return err
		}
		void = void || results.anyVoid(weirName)
	}
	if void {
		return errors.New("a run of Weir was void")
	}
	return nil
}

func compareOneNode(ctx context.Context, r *rig, o *options, contenders []contender, progress io.Writer) (outcomes, error) {
	results := outcomes{}
	for round := range o.rounds {
		for _, config := range o.configs {
			for i := range contenders {
				c := contenders[(i+round)%len(contenders)] // nobody is always first
				result := r.measure(ctx, c, config)
				if ctx.Err() != nil {
					return nil, context.Cause(ctx)
				}
				results.add(config.Name, c, result)
				fmt.Fprintf(progress, "round %d/%d  %-9s  %-24s  %s\n", round+1, o.rounds, config.Name, c.label(), result.summary())
			}
		}
	}
	return results, nil
}
