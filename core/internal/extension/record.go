package extension

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/weirmq/weir/internal/control"
	"github.com/weirmq/weir/sdk"
)

const (
	hookCount = sdk.Hook_COMMAND + 1
	// complaintInterval is the least time between two lines about one kind of failure.
	complaintInterval = 10 * time.Second
)

// record is what operators see of an extension. It outlasts reloads.
type record struct {
	name    string
	log     *slog.Logger
	metrics metrics

	calls, failures [hookCount]atomic.Int64
	complaints      [hookCount]rate.Sometimes
	stacks          rate.Sometimes
	droppedLines    atomic.Int64

	mu                     sync.Mutex
	loaded, ticked         time.Time
	reloads, failedReloads int64
	health, reloadProblem  string
}

func newRecord(name string, log *slog.Logger) *record {
	r := &record{name: name, log: log.With("extension", name), stacks: rate.Sometimes{Interval: complaintInterval}}
	for hook := range r.complaints {
		r.complaints[hook].Interval = complaintInterval
	}
	return r
}

// Fault counts a call that failed or whose answer breaks the contract, and logs
// one in each while.
func (e *Extension) Fault(hook sdk.Hook, err error) {
	e.record.failures[hook].Add(1)
	if hook != sdk.Hook_AUTHENTICATE { // its caller complains, without the client's secrets
		e.Complain(hook, err.Error())
	}
}

// Complain logs a failure that has been counted, unless one was a moment ago.
func (e *Extension) Complain(hook sdk.Hook, problem string) {
	r := e.record
	r.complaints[hook].Do(func() {
		r.log.Error("a call to the extension failed", "hook", hookName(hook), "error", shorten(problem, longestField), "failures", r.failures[hook].Load())
	})
}

func hookName(hook sdk.Hook) string { return strings.ToLower(hook.String()) }

func (r *record) noteLoad(again bool) {
	r.mu.Lock()
	r.loaded, r.health, r.reloadProblem = time.Now(), "", ""
	if again {
		r.reloads++
	}
	r.mu.Unlock()
	if again {
		r.log.Info("the extension is reloaded")
	}
}

func (r *record) noteFailedReload(err error) {
	problem := shorten(err.Error(), longestLine)
	r.mu.Lock()
	r.failedReloads++
	r.reloadProblem = "its changed files cannot be loaded: " + problem
	r.mu.Unlock()
	r.log.Error("the extension's changed files cannot be loaded; the old version keeps running", "error", problem)
}

func (r *record) noteHealth(problem string) {
	problem = shorten(problem, longestField)
	r.mu.Lock()
	was := r.health
	r.health, r.ticked = problem, time.Now()
	r.mu.Unlock()
	switch {
	case problem != "" && was == "":
		r.log.Warn("the extension reports a problem", "problem", problem)
	case problem == "" && was != "":
		r.log.Info("the extension is healthy again")
	}
}

// Health returns the problem that the last Tick reported, if any, and its time.
func (e *Extension) Health() (problem string, at time.Time) {
	e.record.mu.Lock()
	defer e.record.mu.Unlock()
	return e.record.health, e.record.ticked
}

// Extensions implements control.Extensions.
func (s *Set) Extensions() []control.Extension {
	var all []control.Extension
	for _, e := range s.View().All {
		all = append(all, e.status())
	}
	return all
}

func (e *Extension) status() control.Extension {
	r := e.record
	status := control.Extension{Name: e.Name, Version: e.Declared.Version, DroppedLogLines: r.droppedLines.Load(), Metrics: r.metrics.all()}
	for hook := range hookCount {
		if e.Declares(hook) {
			status.Hooks = append(status.Hooks, control.Hook{Name: hookName(hook), Calls: r.calls[hook].Load(), Failures: r.failures[hook].Load()})
		}
	}
	for _, c := range e.Declared.Commands {
		status.Commands = append(status.Commands, control.Command{
			Name: c.GetName(), Summary: c.GetSummary(), ReadOnly: c.GetReadOnly(), InputSchema: c.GetInputSchema(),
		})
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	status.Loaded, status.Reloads, status.FailedReloads = r.loaded, r.reloads, r.failedReloads
	status.Problem = cmp.Or(r.reloadProblem, r.health)
	return status
}

// Command implements control.Extensions.
func (s *Set) Command(ctx context.Context, extension, command, input string) (string, error) {
	e := s.View().Get(extension)
	input = cmp.Or(input, "{}")
	switch {
	case e == nil:
		return "", fmt.Errorf("extension %.100q: %w", extension, control.ErrNotFound)
	case !slices.ContainsFunc(e.Declared.Commands, func(c *sdk.CommandInfo) bool { return c.GetName() == command }):
		return "", fmt.Errorf("command %.100q of extension %q: %w", command, extension, control.ErrNotFound)
	case !json.Valid([]byte(input)):
		return "", control.Refusal("the input is not JSON")
	}
	response, err := call(ctx, e, sdk.Hook_COMMAND, sdk.Commander.Command, &sdk.CommandRequest{Name: command, Input: input})
	output := cmp.Or(response.GetOutput(), "{}")
	switch {
	case err != nil:
		return "", &Error{extension, err}
	case response.GetProblem() != "":
		return "", control.Refusal(response.GetProblem())
	case !json.Valid([]byte(output)):
		err = fmt.Errorf("the output of %q is not JSON", command)
		e.Fault(sdk.Hook_COMMAND, err)
		return "", &Error{extension, err}
	}
	return output, nil
}
