package plugintest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/weirmq/weir/internal/config"
	"github.com/weirmq/weir/sdk"
)

const (
	initHook = "init"
	runHook  = "run"
)

// hook is a call that a step can make.
type hook struct {
	request, response reflect.Type
	call              func(ctx context.Context, extension sdk.Extension, request any) (any, error)
}

func hookOf[I, Q, R any](method func(I, context.Context, *Q) (*R, error)) hook {
	return hook{reflect.TypeFor[*Q](), reflect.TypeFor[*R](), func(ctx context.Context, extension sdk.Extension, request any) (any, error) {
		implementation, ok := extension.(I)
		if !ok {
			return nil, fmt.Errorf("%T does not implement %v", extension, reflect.TypeFor[I]())
		}
		response, err := method(implementation, ctx, request.(*Q))
		return cmp.Or(response, new(R)), err
	}}
}

var hooks = map[string]hook{
	initHook:       {request: reflect.TypeFor[*sdk.InitRequest](), response: reflect.TypeFor[*sdk.InitResponse]()},
	"authenticate": hookOf(sdk.Authenticator.Authenticate),
	"authorize":    hookOf(sdk.Authorizer.Authorize),
	"intercept":    hookOf(sdk.Interceptor.Intercept),
	"deliver":      hookOf(sdk.Sink.Deliver),
	runHook:        hookOf(sdk.Source.Run),
	"tick":         hookOf(sdk.Ticker.Tick),
	"command":      hookOf(sdk.Commander.Command),
}

// effects are what a step did through the host, by the key that expects it.
var effects = map[string]struct {
	kind reflect.Type
	of   func(*player) any
}{
	"expect_published": {reflect.TypeFor[[]*sdk.Message](), func(p *player) any { return p.host.Published()[p.before.published:] }},
	"expect_requests":  {reflect.TypeFor[[]*sdk.HttpRequest](), func(p *player) any { return withMethods(p.host.Requests()[p.before.requests:]...) }},
	"expect_rechecks":  {reflect.TypeFor[[]*sdk.RecheckRequest](), func(p *player) any { return p.host.Rechecks()[p.before.rechecks:] }},
	"expect_store":     {reflect.TypeFor[map[string][]byte](), func(p *player) any { return p.stored() }},
}

var (
	hookKeys = slices.Sorted(maps.Keys(hooks))
	stepKeys = slices.Concat(hookKeys, []string{"expect", "expect_error", "expect_log"}, slices.Sorted(maps.Keys(effects)))
)

// step is one call, and what should come of it.
type step struct {
	node    *yaml.Node
	hook    string
	request any
	mocks   []mock

	expects bool
	answer  expectation
	// failure and log expect part of an error's text and of the log.
	failure, log expectation
	effects      map[string]expectation
	// published is how many messages a source should publish.
	published int
}

func (r reader) step(node *yaml.Node, keys map[string]*yaml.Node) step {
	s := step{node: node, effects: map[string]expectation{}}
	called := slices.DeleteFunc(slices.Clone(hookKeys), func(key string) bool { return keys[key] == nil })
	if len(called) != 1 {
		r.Fail(node, "test", "must make one call, or have steps that each make one; the calls are: %s", strings.Join(hookKeys, ", "))
		return s
	}
	s.hook = called[0]
	request := reflect.New(hooks[s.hook].request.Elem())
	r.fill(keys[s.hook], request.Elem(), s.hook)
	s.request = request.Interface()
	if command, ok := s.request.(*sdk.CommandRequest); ok {
		if command.Input = cmp.Or(command.Input, "{}"); !json.Valid([]byte(command.Input)) {
			r.Fail(keys[s.hook], "command.input", `is not JSON; write it as keys and values, or as JSON in single quotes`)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		r.stepKey(&s, key, keys[key])
	}
	if s.answer != nil && s.failure != nil {
		r.Fail(keys["expect_error"], "expect_error", "cannot stand beside expect; keep one")
	}
	if s.failure == nil && (s.hook == "command" || s.hook == "tick") && !r.names(keys["expect"], "problem") {
		s.answer = all(s.answer, noProblem(node.Line))
	}
	return s
}

func (r reader) stepKey(s *step, key string, node *yaml.Node) {
	s.expects = s.expects || strings.HasPrefix(key, "expect")
	effect, isEffect := effects[key]
	switch {
	case strings.HasPrefix(key, "expect") && config.IsNull(node):
		r.Fail(node, key, "is empty; say what to expect, indented below it")
	case key == "http":
		s.mocks = r.mocks(node)
	case key == "expect":
		s.answer = r.expect(node, hooks[s.hook].response, key)
	case key == "expect_error":
		s.failure = r.expectParts(node, key)
	case key == "expect_log":
		s.log = r.expectParts(node, key)
	case isEffect:
		s.effects[key] = r.expect(node, effect.kind, key)
	}
	if key == "expect_published" {
		s.published = len(node.Content)
	}
}

// names reports whether a section has a key.
func (r reader) names(section *yaml.Node, key string) bool {
	if section == nil || section.Kind != yaml.MappingNode {
		return false
	}
	for name := range r.Entries(section, "expect") {
		if name.Value == key {
			return true
		}
	}
	return false
}

// noProblem keeps a refused command from passing for lack of an expectation.
func noProblem(line int) expectation {
	return func(got reflect.Value) []miss {
		problem := got.Elem().FieldByName("Problem")
		return unless(problem.String() == "", line, "expect.problem", problem, "none")
	}
}
