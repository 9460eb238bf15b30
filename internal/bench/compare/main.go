// Command compare measures Weir beside the other brokers on PATH, each pinned
// to one core with the load on another, and prints a Markdown table.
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

	results := outcomes{}
	for round := range o.rounds {
		for _, config := range o.configs {
			for i := range contenders {
				c := contenders[(i+round)%len(contenders)] // nobody is always first
				result := r.measure(ctx, c, config)
				if ctx.Err() != nil {
					return context.Cause(ctx)
				}
				results.add(config.Name, c, result)
				fmt.Fprintf(stderr, "round %d/%d  %-9s  %-24s  %s\n", round+1, o.rounds, config.Name, c.label(), result.summary())
			}
		}
	}
	if _, err := io.WriteString(stdout, report(o, contenders, results, machine)); err != nil {
		return err
	}
	if results.anyVoid(weirName) {
		return errors.New("a run of Weir was void")
	}
	return nil
}
