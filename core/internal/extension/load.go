package extension

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/weirmq/weir/sdk"
)

const (
	// initTime has room to compile a large WASM module on a small machine.
	initTime     = 2 * time.Minute
	shortestTick = 100 * time.Millisecond
	defaultTick  = time.Minute
)

// Extension is one loaded version of an extension. Once it has been replaced, its
// calls go to the version that took its place.
type Extension struct {
	Name string
	// Declared is its answer to Init, checked.
	Declared *sdk.InitResponse
	// Topics and Events are what a sink gets: as configured, or else as declared.
	Topics []string
	Events []sdk.EventKind
	// Paused says that a sink's backlog is to wait, and a source not to run.
	Paused bool

	set    *Set
	config Config
	value  sdk.Extension
	host   *host
	record *record
	// stamp is the state of the watched files before they were read.
	stamp string

	// turns has an element for each call that has not returned, timed out or not.
	turns chan struct{}
	// batches has an element for each of those that is a batch of questions.
	batches chan struct{}
	// life ends when it takes no more calls.
	life   context.Context
	retire context.CancelFunc
}

// Declares reports whether the extension asked to be called for hook.
func (e *Extension) Declares(hook sdk.Hook) bool { return slices.Contains(e.Declared.GetHooks(), hook) }

func (s *Set) load(ctx context.Context, c Config, broker Broker, shared *record) (_ *Extension, err error) {
	c.Check(func(key string, mistake error) { err = errors.Join(err, fmt.Errorf("%s: %w", key, mistake)) })
	if err != nil {
		return nil, err
	}
	e := &Extension{Name: shared.name, Paused: c.Paused, set: s, config: c, record: shared, turns: make(chan struct{}, mostCalls)}
	e.batches = make(chan struct{}, mostBatches)
	request := &sdk.InitRequest{
		Name: e.Name, Config: cmp.Or(string(c.Config), "{}"), Node: s.node,
		DeliverFilters: slices.Clone(c.Topics), DeliverEvents: slices.Clone(c.Events), PublishFilters: slices.Clone(c.Publish),
	}
	if request.Files, e.stamp, err = readSettled(c); err != nil {
		return nil, err
	}
	if e.host, err = newHost(c, broker, shared); err != nil {
		return nil, err
	}
	if e.value = c.New(); e.value == nil {
		return nil, errors.New("New returned nil")
	}
	e.life, e.retire = context.WithCancel(context.Background())
	if e.Declared, err = e.init(ctx, request); err != nil {
		e.retire()
		e.host.close()
		return nil, err
	}
	if err := e.checkDeclared(); err != nil {
		e.retire()
		return nil, errors.Join(err, e.close())
	}
	return e, nil
}

func (e *Extension) init(ctx context.Context, request *sdk.InitRequest) (*sdk.InitResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, initTime)
	defer cancel()
	return run(ctx, e, func() {}, func(ctx context.Context) (*sdk.InitResponse, error) {
		declared, err := e.value.Init(ctx, e.host, request)
		if closer, ok := e.value.(sdk.Closer); ok && err == nil && ctx.Err() != nil {
			// Nobody waits for this instance any more, so nobody else would close it.
			closing, cancel := context.WithTimeout(context.Background(), defaultTimeout)
			defer cancel()
			return nil, errors.Join(ctx.Err(), closer.Close(closing))
		}
		return cmp.Or(declared.CloneVT(), &sdk.InitResponse{}), err
	})
}

func implements[I any](value sdk.Extension) bool {
	_, ok := value.(I)
	return ok
}

var interfaces = map[sdk.Hook]struct {
	name        string
	implemented func(sdk.Extension) bool
}{
	sdk.Hook_AUTHENTICATE: {"Authenticator", implements[sdk.Authenticator]},
	sdk.Hook_AUTHORIZE:    {"Authorizer", implements[sdk.Authorizer]},
	sdk.Hook_INTERCEPT:    {"Interceptor", implements[sdk.Interceptor]},
	sdk.Hook_DELIVER:      {"Sink", implements[sdk.Sink]},
	sdk.Hook_RUN:          {"Source", implements[sdk.Source]},
	sdk.Hook_TICK:         {"Ticker", implements[sdk.Ticker]},
	sdk.Hook_COMMAND:      {"Commander", implements[sdk.Commander]},
}

// checkDeclared refuses whatever the broker would not run: an extension that
// counts on being asked must not be passed over in silence.
func (e *Extension) checkDeclared() error {
	d, c := e.Declared, e.config
	for _, hook := range d.Hooks {
		switch needed, known := interfaces[hook]; {
		case !known:
			return fmt.Errorf("it declares the hook %v, which this broker does not know; upgrade Weir", hook)
		case !needed.implemented(e.value):
			return fmt.Errorf("it declares the %v hook, but %T does not implement sdk.%s", hook, e.value, needed.name)
		}
	}
	e.Topics, e.Events = d.DeliverFilters, d.DeliverEvents
	if len(c.Topics) > 0 {
		e.Topics = c.Topics
	}
	if len(c.Events) > 0 {
		e.Events = c.Events
	}
	switch wanted := len(e.Topics)+len(e.Events) > 0; {
	case c.Authenticates && !e.Declares(sdk.Hook_AUTHENTICATE):
		return errors.New("an auth.chain names it, but its Init does not declare the AUTHENTICATE hook")
	case e.Declares(sdk.Hook_INTERCEPT) != (len(d.InterceptFilters) > 0):
		return errors.New("its Init must declare the INTERCEPT hook and intercept_filters together")
	case e.Declares(sdk.Hook_COMMAND) != (len(d.Commands) > 0):
		return errors.New("its Init must declare the COMMAND hook and commands together")
	case wanted && !e.Declares(sdk.Hook_DELIVER):
		return errors.New("it has topics or events, but its Init does not declare the DELIVER hook; remove them")
	case !wanted && e.Declares(sdk.Hook_DELIVER):
		return errors.New(`it is a sink and nothing is sent to it; set topics, like ["sensors/#"], or events`)
	}
	if err := cmp.Or(checkFilters(d.InterceptFilters), checkFilters(d.DeliverFilters), checkEvents(d.DeliverEvents)); err != nil {
		return fmt.Errorf("in its answer to Init, %w", err)
	}
	return nil
}

// close follows retire.
func (e *Extension) close() error {
	defer e.host.close()
	e.drain()
	closer, ok := e.value.(sdk.Closer)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), e.timeout(sdk.Hook_HOOK_UNSPECIFIED))
	defer cancel()
	if _, err := run(ctx, e, func() {}, func(ctx context.Context) (struct{}, error) { return struct{}{}, closer.Close(ctx) }); err != nil {
		return fmt.Errorf("Close: %w", err)
	}
	return nil
}

// drain waits for the calls in progress by taking every turn.
func (e *Extension) drain() {
	longest := e.timeout(sdk.Hook_HOOK_UNSPECIFIED)
	for _, hook := range e.Declared.Hooks {
		longest = max(longest, e.timeout(hook))
	}
	timer := time.NewTimer(longest)
	defer timer.Stop()
	for range cap(e.turns) {
		select {
		case e.turns <- struct{}{}:
		case <-timer.C:
			return
		}
	}
}
