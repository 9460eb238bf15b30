package process

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/weirmq/weir/plugins/host/internal/remote"
	"github.com/weirmq/weir/sdk"
	"github.com/weirmq/weir/sdk/native"
)

const (
	// greetingBeats is how long a program may take to say where it listens.
	greetingBeats = 20
	// silentBeats is how long a plugin may answer nothing, not even a ping.
	silentBeats = 10
	// overdueBeats is how long a call may go on after it was cancelled.
	overdueBeats = 30
	// exitTime is how long a plugin has to exit by itself.
	exitTime = 2 * time.Second
	// mutualTLS is for where a plugin listens on TCP, which any user of the machine can reach.
	mutualTLS = runtime.GOOS == "windows"
)

// child is one run of the program.
type child struct {
	log     *slog.Logger
	process *osProcess
	peer    *native.Peer
	// gone is closed once nothing is left of it, and cause says why.
	gone  chan struct{}
	cause error
}

func startChild(ctx context.Context, program Program, host sdk.Host, beat time.Duration) (*child, error) {
	command, err := program.command()
	if err != nil {
		return nil, err
	}
	c := &child{log: host.Logger(), process: newOSProcess(command, host.Logger()), gone: make(chan struct{})}
	config := native.ClientConfig()
	config.RunnerFunc = c.process.prepare
	config.SkipHostEnv = true
	config.Logger = hclog.NewNullLogger()
	config.SyncStdout, config.SyncStderr = newOutput(c.log, slog.LevelInfo, "stdout"), newOutput(c.log, slog.LevelWarn, "stderr")
	config.UnixSocketConfig = &plugin.UnixSocketConfig{TempDir: socketRoot(socketPlaces())}
	config.AutoMTLS = mutualTLS
	client := plugin.NewClient(config)

	patience := greetingBeats * beat
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("it did not greet the broker within %v", patience))
	defer cancel()
	defer context.AfterFunc(ctx, func() { c.process.kill(context.Cause(ctx)) })()
	c.peer, err = native.Open(client, serveHost(host))
	// The connection outlives its name, so that no socket is left behind if the
	// broker is killed, and nobody else can connect.
	c.process.removeSocket()
	if err != nil {
		client.Kill()
		return nil, c.process.explain(err)
	}
	c.ping()
	go c.bury(client)
	return c, nil
}

func serveHost(host sdk.Host) native.Handler {
	return func(ctx context.Context, call sdk.Call, request []byte) ([]byte, error) {
		response, err := remote.Serve(ctx, host, call, func(m remote.Message) error { return m.UnmarshalVT(request) })
		if err != nil {
			return nil, err
		}
		return response.MarshalVT()
	}
}

func (c *child) call(ctx context.Context, call sdk.Call, request []byte, response remote.Message) error {
	body, err := c.peer.Call(ctx, call, request)
	return c.read(ctx, call, body, err, response)
}

// read fills in the response from what a call has returned.
func (c *child) read(ctx context.Context, call sdk.Call, body []byte, err error, response remote.Message) error {
	if errors.Is(err, native.ErrEnded) {
		select {
		case <-c.gone:
			return c.cause
		case <-ctx.Done():
		}
	}
	if err != nil {
		return err
	}
	if err := response.UnmarshalVT(body); err != nil {
		return fmt.Errorf("the plugin's answer is not the response to %v: %w", call, err)
	}
	return nil
}

func (c *child) ping() (silence, overdue int) {
	level := slog.LevelDebug
	for level < slog.LevelError && !c.log.Enabled(context.Background(), level) {
		level++
	}
	return c.peer.Ping(level)
}

// watch kills the child when it hangs.
func (c *child) watch(beat time.Duration) {
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	for {
		select {
		case <-c.gone:
			return
		case <-ticker.C:
			c.beat(beat)
		}
	}
}

func (c *child) beat(length time.Duration) {
	switch silence, overdue := c.ping(); {
	case silence >= silentBeats:
		c.process.kill(fmt.Errorf("it answered nothing for %v", silentBeats*length))
	case overdue >= overdueBeats:
		c.process.kill(fmt.Errorf("a call was still running %v after it was cancelled", overdueBeats*length))
	}
}

// bury waits for the stream or the process to end, and sees to the other.
func (c *child) bury(client *plugin.Client) {
	defer close(c.gone)
	select {
	case <-c.process.exited:
	case <-c.peer.Ended():
		cause := c.peer.Cause()
		switch {
		case status.Code(cause) == codes.Unimplemented:
			c.process.kill(errors.New("it is a plugin of some other program, without the service weir.native.v1.Plugin"))
		case errors.Is(cause, native.ErrProtocol):
			c.process.kill(cause)
		}
		// Most likely it is dying, and its exit status says more.
		timer := time.AfterFunc(exitTime, func() { c.process.kill(fmt.Errorf("its connection ended: %w", cause)) })
		<-c.process.exited
		timer.Stop()
	}
	client.Kill()
	c.cause = fmt.Errorf("the plugin %s", c.process.fate())
}

// stop asks the child to exit, kills it if it does not, and waits until it is gone.
func (c *child) stop(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, exitTime)
	defer cancel()
	defer context.AfterFunc(ctx, func() { c.process.kill(errors.New("it did not exit in time")) })()
	c.process.closeInput()
	<-c.gone
}
