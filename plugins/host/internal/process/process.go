// Package process runs a native plugin: it starts the program, carries calls to it
// and back, and starts it again when it dies or hangs.
package process

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/weirmq/weir/plugins/host/internal/remote"
	"github.com/weirmq/weir/sdk"
)

const (
	// The wait before a restart doubles from the first to the last, and starts
	// over once the plugin has stayed up for steady.
	firstWait = 100 * time.Millisecond
	lastWait  = 5 * time.Second
	steady    = 10 * time.Second
	// restartTime bounds a restart, with its Init.
	restartTime = 2 * time.Minute
)

var errNotRunning = errors.New("the plugin is not running")

// state is a running child, or else why there is none.
type state struct {
	child *child
	down  error
}

type supervisor struct {
	program Program
	// beat is the time between pings.
	beat time.Duration

	host     sdk.Host
	request  []byte
	declared *sdk.InitResponse
	now      atomic.Pointer[state]

	// dismiss ends supervision, and dismissed is closed once it has.
	dismiss   context.CancelFunc
	dismissed chan struct{}
}

// New returns a runtime that has not started the program yet.
func New(program Program) remote.Runtime { return newSupervisor(program, time.Second) }

func newSupervisor(program Program, beat time.Duration) *supervisor {
	s := &supervisor{program: program, beat: beat}
	s.now.Store(&state{down: errNotRunning})
	return s
}

func (s *supervisor) Start(ctx context.Context, host sdk.Host, request *sdk.InitRequest) (_ *sdk.InitResponse, err error) {
	s.host = host
	if s.request, err = request.MarshalVT(); err != nil {
		return nil, err
	}
	c, declared, err := s.launch(ctx)
	if err != nil {
		return nil, err
	}
	s.declared, s.dismissed = declared.CloneVT(), make(chan struct{})
	s.now.Store(&state{child: c})
	life, dismiss := context.WithCancel(context.Background())
	s.dismiss = dismiss
	go s.supervise(life, c)
	return declared, nil
}

// launch starts the program and calls its Init.
func (s *supervisor) launch(ctx context.Context) (*child, *sdk.InitResponse, error) {
	c, err := startChild(ctx, s.program, s.host, s.beat)
	if err != nil {
		return nil, nil, err
	}
	declared := &sdk.InitResponse{}
	if err = c.call(ctx, sdk.Call_CALL_INIT, s.request, declared); err != nil {
		c.stop(ctx)
		return nil, nil, err
	}
	go c.watch(s.beat)
	return c, declared, nil
}

func (s *supervisor) Call(ctx context.Context, call sdk.Call, request, response remote.Message) error {
	now := s.now.Load()
	if now.child == nil {
		return now.down
	}
	body, err := request.MarshalVT()
	if err != nil {
		return err
	}
	return now.child.call(ctx, call, body, response)
}

// AuthorizeEach implements remote.Batcher.
func (s *supervisor) AuthorizeEach(ctx context.Context, requests []*sdk.AuthorizeRequest) ([]sdk.AuthorizeResponse, []error) {
	now := s.now.Load()
	responses, err := make([]sdk.AuthorizeResponse, len(requests)), now.down
	bodies := make([][]byte, len(requests))
	for i := 0; i < len(requests) && err == nil; i++ {
		bodies[i], err = requests[i].MarshalVT()
	}
	errs := slices.Repeat([]error{err}, len(requests))
	if err == nil {
		now.child.peer.CallEach(ctx, sdk.Call_CALL_AUTHORIZE, bodies, func(i int, body []byte, err error) {
			errs[i] = now.child.read(ctx, sdk.Call_CALL_AUTHORIZE, body, err, &responses[i])
		})
	}
	return responses, errs
}

func (s *supervisor) Close(ctx context.Context) error {
	if s.dismiss == nil {
		return nil
	}
	s.dismiss()
	<-s.dismissed
	c := s.now.Swap(&state{down: errNotRunning}).child
	if c == nil {
		return nil
	}
	defer c.stop(ctx)
	return c.call(ctx, sdk.Call_CALL_CLOSE, nil, &sdk.CloseResponse{})
}

func (s *supervisor) supervise(life context.Context, c *child) {
	defer close(s.dismissed)
	wait := firstWait
	for c != nil {
		since := time.Now()
		select {
		case <-life.Done():
			return
		case <-c.gone:
		}
		if time.Since(since) >= steady {
			wait = firstWait
		}
		c, wait = s.restart(life, c.cause, wait)
	}
}

// restart tries until it has a child or life ends, and returns the next wait.
func (s *supervisor) restart(life context.Context, cause error, wait time.Duration) (*child, time.Duration) {
	for {
		s.now.Store(&state{down: fmt.Errorf("the plugin is being started again: %w", cause)})
		s.host.Logger().Error("the plugin is down, and will be started again", "error", cause, "wait", wait)
		select {
		case <-life.Done():
			return nil, 0
		case <-time.After(wait):
		}
		wait = min(2*wait, lastWait)

		var c *child
		if c, cause = s.relaunch(life); cause == nil {
			s.now.Store(&state{child: c})
			s.host.Logger().Info("the plugin is up again")
			return c, wait
		}
		if life.Err() != nil {
			return nil, 0
		}
	}
}

func (s *supervisor) relaunch(life context.Context) (*child, error) {
	ctx, cancel := context.WithTimeout(life, restartTime)
	defer cancel()
	c, declared, err := s.launch(ctx)
	if err != nil || sameSet(declared.Hooks, s.declared.Hooks) && sameSet(declared.InterceptFilters, s.declared.InterceptFilters) {
		return c, err
	}
	// The broker goes by the first answer, and would pass over what is new.
	c.stop(ctx)
	return nil, errors.New("it now declares other hooks or filters than at first; reload the broker")
}

func sameSet[T comparable](a, b []T) bool {
	within := func(some, all []T) bool {
		return !slices.ContainsFunc(some, func(item T) bool { return !slices.Contains(all, item) })
	}
	return within(a, b) && within(b, a)
}
