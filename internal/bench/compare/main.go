// Command compare measures the tables of docs/performance.md: Weir beside the
// other brokers on PATH and beside the machine's limits, each pinned to one core
// with the load on another. It prints them as Markdown, saves them, and can
// rewrite them in that page.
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
	"time"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	var err error
	if os.Getenv(jobVariable) != "" {
		err = serveJob(ctx, os.Args[1:], os.Stdin, os.Stdout)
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
	out := output{o, stdout}
	if err := out.checkPage(); err != nil {
		return err
	}
	if o.saved {
		return out.republish()
	}
	s, err := newSession(o, stderr)
	if err != nil {
		return err
	}
	defer s.close()

	var void bool
	for _, t := range o.tables {
		start := time.Now()
		section, err := s.measureTable(ctx, t)
		if err == nil {
			err = errors.Join(out.save(section), out.publish(section))
		}
		if err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		fmt.Fprintf(stderr, "%s took %v\n", t.name, time.Since(start).Round(time.Second))
		void = void || section.anyVoid(weirName)
	}
	if void {
		return errors.New("a run of Weir was void")
	}
	return nil
}
