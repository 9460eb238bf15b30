package cli

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
)

// watchSignals returns a context that ends at the first SIGTERM or SIGINT, and
// a channel of SIGHUPs. A second SIGTERM or SIGINT exits at once, which is as
// safe as a crash.
func watchSignals(parent context.Context, log *slog.Logger) (ctx context.Context, hangups <-chan struct{}, release func()) {
	// The broker outlives whatever reads its output.
	signal.Ignore(syscall.SIGPIPE)

	signals := make(chan os.Signal, 4)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	ctx, cancel := context.WithCancel(parent)
	reload := make(chan struct{}, 1)
	go func() {
		for received := range signals {
			switch {
			case received == syscall.SIGHUP:
				select {
				case reload <- struct{}{}:
				default:
				}
			case ctx.Err() == nil:
				cancel()
				// A stuck standard error must not keep the second signal waiting.
				go log.Info("stopping; a second signal stops at once", "signal", received.String())
			default:
				os.Exit(128 + int(received.(syscall.Signal)))
			}
		}
	}()
	return ctx, reload, func() {
		signal.Stop(signals)
		close(signals)
		cancel()
	}
}
