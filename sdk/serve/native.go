//go:build !wasip1

package serve

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/native"
)

const byHand = `This program is a plugin for the MQTT broker Weir, which starts it by itself.
Name it in the broker's configuration:

    extensions:
      mine: {command: [%q]}

or see what it offers with: weir plugin inspect %[1]s
`

// Main answers the broker that started this program, and ends the program when
// the broker is done with it or dies. It takes over the standard input.
func Main() {
	switch {
	case registered == nil:
		fmt.Fprintln(os.Stderr, "This plugin has no extension: call serve.Register in an init function.")
		os.Exit(1)
	case !native.StartedAsPlugin():
		fmt.Fprintf(os.Stderr, byHand, os.Args[0])
		os.Exit(1)
	}
	// A service manager signals every process at once, and the broker needs its
	// plugins until it has drained.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		// The pipe closes however the broker ends.
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}()

	stdout, stderr := os.Stdout, os.Stderr
	native.Serve(func(broker *native.Peer) native.Handler {
		// go-plugin has put pipes in their place, which would lose a plugin's last words.
		os.Stdout, os.Stderr = stdout, stderr
		host := newHost(broker.Call, broker.LogLevel())
		return func(ctx context.Context, call sdk.Call, request []byte) ([]byte, error) {
			return answer(ctx, registered, host, call, request)
		}
	})
	os.Exit(0)
}
