package plugintest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/weirmq/weir/sdk"
)

// initTime has room to compile a large WASM module, like the broker's.
const initTime = 2 * time.Minute

// player plays one test against one instance.
type player struct {
	*surroundings
	file      *File
	setup     setup
	extension sdk.Extension
	// declared is set once Init has succeeded.
	declared *sdk.InitResponse
	// challenged is what the reply to the last step's challenge starts from.
	challenged        *sdk.AuthenticateRequest
	failures, answers []string
}

func newPlayer(f *File, s setup) *player {
	s.timeout = cmp.Or(s.timeout, defaultTimeout)
	return &player{surroundings: newSurroundings(s.mocks), file: f, setup: s}
}

func (p *player) fail(misses ...miss) {
	for _, m := range misses {
		p.failures = append(p.failures, fmt.Sprintf("%s:%d: %s", p.file.path, m.line, m.text))
	}
}

// play stops at the first step that fails, as later ones build on it.
func (p *player) play(ctx context.Context, subject Subject, t test) {
	steps := t.steps
	if steps[0].hook != initHook {
		if err := p.start(ctx, subject, &sdk.InitRequest{}); err != nil {
			p.fail(miss{t.line, "Init failed: " + err.Error()})
		}
		p.failUnmocked(t.line)
	}
	for _, s := range steps {
		if len(p.failures) > 0 {
			break
		}
		p.begin(slices.Concat(s.mocks, p.setup.mocks))
		answer, err := p.call(ctx, subject, s)
		p.judge(s, answer, err)
	}
	if err := p.close(); err != nil && len(p.failures) == 0 {
		p.fail(miss{t.line, "Close failed: " + err.Error()})
	}
}

func (p *player) start(ctx context.Context, subject Subject, r *sdk.InitRequest) error {
	r = r.CloneVT()
	r.Name, r.Config, r.Files = cmp.Or(r.Name, "test"), cmp.Or(r.Config, p.setup.config, "{}"), overlay(p.setup.files, r.Files)
	for _, name := range p.setup.named {
		if subject.Bundled && !hasFile(r.Files, name) {
			if err := load(r.Files, p.file.path, name); err != nil {
				return err
			}
		}
	}
	for key, value := range p.setup.store {
		if _, err := p.host.Put(ctx, &sdk.PutRequest{Space: sdk.Space_REPLICATED, Entry: &sdk.Entry{Key: key, Value: value}}); err != nil {
			return fmt.Errorf("store: %w", err)
		}
	}
	p.extension = subject.New()
	declared, err := within(ctx, initTime, func(ctx context.Context) (*sdk.InitResponse, error) { return p.extension.Init(ctx, p.host, r) })
	if err == nil {
		p.declared = cmp.Or(declared, &sdk.InitResponse{})
	}
	return err
}

func hasFile(files map[string][]byte, name string) bool {
	folder := strings.TrimSuffix(name, "/") + "/"
	return slices.ContainsFunc(slices.Collect(maps.Keys(files)), func(given string) bool { return strings.HasPrefix(given+"/", folder) })
}

func (p *player) close() error {
	closer, ok := p.extension.(sdk.Closer)
	if !ok || p.declared == nil {
		return nil
	}
	_, err := within(context.Background(), max(p.setup.timeout, defaultTimeout), func(ctx context.Context) (any, error) { return nil, closer.Close(ctx) })
	return err
}

// uncallable is an error of the test's, which expect_error must not take for the
// extension's.
type uncallable struct{ error }

func (p *player) call(ctx context.Context, subject Subject, s step) (any, error) {
	if s.hook == initHook {
		err := p.start(ctx, subject, s.request.(*sdk.InitRequest))
		return p.declared, err
	}
	name := strings.ToUpper(s.hook)
	command, isCommand := s.request.(*sdk.CommandRequest)
	switch {
	case !slices.Contains(p.declared.GetHooks(), sdk.Hook(sdk.Hook_value[name])):
		return nil, uncallable{fmt.Errorf("the broker would not make this call, as Init does not declare the %s hook", name)}
	case isCommand && !slices.ContainsFunc(p.declared.Commands, func(c *sdk.CommandInfo) bool { return c.GetName() == command.Name }):
		return nil, uncallable{fmt.Errorf("the broker would not make this call, as Init does not declare a command %q", command.Name)}
	case s.hook == runHook:
		return p.runSource(ctx, s)
	}
	request := s.request
	if r, ok := request.(*sdk.AuthenticateRequest); ok {
		request = p.continued(r)
	}
	answer, err := within(ctx, p.setup.timeout, func(ctx context.Context) (any, error) { return hooks[s.hook].call(ctx, p.extension, request) })
	if challenge, ok := answer.(*sdk.AuthenticateResponse); ok {
		p.remember(request.(*sdk.AuthenticateRequest), challenge)
	}
	return answer, err
}

func (p *player) remember(request *sdk.AuthenticateRequest, answer *sdk.AuthenticateResponse) {
	if p.challenged = nil; answer.Decision == sdk.Decision_CHALLENGE {
		p.challenged = request.CloneVT()
		p.challenged.AuthData, p.challenged.State, p.challenged.Step = nil, answer.State, request.Step+1
	}
}

// continued fills in what the broker would: a client, and after a challenge all
// that the reply does not say itself.
func (p *player) continued(request *sdk.AuthenticateRequest) *sdk.AuthenticateRequest {
	request = request.CloneVT()
	if p.challenged != nil {
		to, from := reflect.ValueOf(request).Elem(), reflect.ValueOf(p.challenged).Elem()
		for _, f := range fieldsOf(to.Type()) {
			if to.Field(f.index).IsZero() {
				to.Field(f.index).Set(from.Field(f.index))
			}
		}
	}
	request.Client = cmp.Or(request.Client, &sdk.Client{})
	return request
}

// runSource lets a source run until it has published what is expected, or for the time-out.
func (p *player) runSource(ctx context.Context, s step) (any, error) {
	running, stop := context.WithTimeout(ctx, p.setup.timeout)
	defer stop()
	p.afterPublishing(s.published, stop)
	return within(ctx, p.setup.timeout+defaultTimeout, func(context.Context) (any, error) {
		answer, err := hooks[runHook].call(running, p.extension, s.request)
		if running.Err() != nil {
			return &sdk.RunResponse{}, nil
		}
		return answer, cmp.Or(err, errors.New("it returned before it was told to stop"))
	})
}

func (p *player) judge(s step, answer any, err error) {
	line := s.node.Line
	if err == nil {
		p.answers = append(p.answers, s.hook+" answered: "+shorten(render(reflect.ValueOf(answer))))
	}
	switch _, ours := errors.AsType[uncallable](err); {
	case err != nil && (ours || s.failure == nil):
		p.fail(miss{line, s.hook + " failed: " + shorten(err.Error())})
	case err != nil:
		p.fail(s.failure(reflect.ValueOf(err.Error()))...)
	case s.failure != nil:
		p.fail(miss{line, "expect_error: got an answer, want an error"})
	case s.answer != nil:
		p.fail(s.answer(reflect.ValueOf(answer))...)
	}
	p.failUnmocked(line)
	for _, key := range slices.Sorted(maps.Keys(s.effects)) {
		p.fail(s.effects[key](reflect.ValueOf(effects[key].of(p)))...)
	}
	if s.log != nil {
		p.fail(s.log(reflect.ValueOf(p.host.Log()[p.before.log:]))...)
	}
}

func (p *player) failUnmocked(line int) {
	for _, request := range p.takeUnmocked() {
		p.fail(miss{line, "no entry under http answers the request " + shorten(render(reflect.ValueOf(request)))})
	}
}

// within survives a call that panics or does not return.
func within[T any](ctx context.Context, limit time.Duration, call func(context.Context) (T, error)) (none T, _ error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var answer T
	done := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("panic: %v", cause)
			}
		}()
		var err error
		answer, err = call(ctx)
		done <- err
	}()
	select {
	case err := <-done:
		if ctx.Err() == nil {
			return answer, err
		}
	case <-ctx.Done():
	}
	return none, fmt.Errorf("no answer within %v: %w", limit, ctx.Err())
}
