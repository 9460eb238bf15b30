package extension

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/weirmq/weir/sdk"
)

// Set is a broker's extensions. It is safe for concurrent use.
type Set struct {
	node string
	log  *slog.Logger
	view atomic.Pointer[View]

	// applying orders the calls of Apply, which load without holding mu.
	applying sync.Mutex
	mu       sync.Mutex
	closed   bool
	// background ticks, watches files and closes what has been replaced.
	background sync.WaitGroup
}

// View is the extensions at one moment. It never changes.
type View struct {
	// Loaded is false until the first Apply has succeeded. The View is then empty,
	// which says nothing about what is configured.
	Loaded bool
	// The lists are in the order of the names. A reloaded extension is another
	// *Extension.
	All, Authorizers, Interceptors, Sinks, Sources []*Extension
	// Replaced is closed once the Set has a newer View.
	Replaced chan struct{}

	byName map[string]*Extension
}

// Get returns the extension of that name, or nil.
func (v *View) Get(name string) *Extension { return v.byName[name] }

// NewSet returns a Set that has loaded nothing. node is empty on a lone node.
func NewSet(node string, log *slog.Logger) *Set {
	s := &Set{node: node, log: cmp.Or(log, slog.Default())}
	s.view.Store(&View{Replaced: make(chan struct{})})
	return s
}

// None returns a Set that is configured to have no extension.
func None() *Set {
	s := NewSet("", nil)
	s.view.Store(newView(nil))
	return s
}

// View returns the current extensions.
func (s *Set) View() *View { return s.view.Load() }

// Apply makes configs the running extensions, all or none: it loads what is new
// or revised, switches, and leaves the old ones to drain. Its error joins an
// *Error for each that failed. broker is nil if there is none.
func (s *Set) Apply(ctx context.Context, configs map[string]Config, broker Broker) error {
	s.applying.Lock()
	defer s.applying.Unlock()
	before, names := s.View(), slices.Sorted(maps.Keys(configs))
	loaded, errs := make([]*Extension, len(names)), make([]error, len(names))
	var loading sync.WaitGroup
	for i, name := range names {
		c, old := configs[name], before.Get(name)
		if old != nil && c.Revision != "" && c.Revision == old.config.Revision && c.Authenticates == old.config.Authenticates {
			continue
		}
		shared := newRecord(name, s.log)
		if old != nil {
			shared = old.record
		}
		loading.Go(func() {
			if loaded[i], errs[i] = s.load(ctx, c, cmp.Or[Broker](broker, noBroker{}), shared); errs[i] != nil {
				errs[i] = &Error{name, errs[i]}
			}
		})
	}
	loading.Wait()
	loaded = slices.DeleteFunc(loaded, func(e *Extension) bool { return e == nil })

	err := errors.Join(errs...)
	if err == nil && !s.change(func(running map[string]*Extension) bool {
		maps.DeleteFunc(running, func(name string, _ *Extension) bool { return !slices.Contains(names, name) })
		for _, e := range loaded {
			running[e.Name] = e
		}
		return true
	}) {
		err = errClosed
	}
	if err != nil {
		return errors.Join(err, closeAll(loaded))
	}
	return nil
}

// change switches to what edit makes of the running extensions, unless edit
// returns false or the Set is closed.
func (s *Set) change(edit func(running map[string]*Extension) bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.View()
	running := map[string]*Extension{}
	maps.Copy(running, old.byName)
	if s.closed || !edit(running) {
		return false
	}
	next := newView(running)
	s.view.Store(next)
	for _, e := range next.All {
		if previous := old.Get(e.Name); previous != e {
			e.record.noteLoad(previous != nil)
			s.background.Go(e.tickAlways)
			s.background.Go(e.watchFiles)
		}
	}
	close(old.Replaced)
	for _, e := range old.All {
		if next.Get(e.Name) != e {
			e.retire()
			s.background.Go(func() {
				if err := e.close(); err != nil {
					e.record.log.Warn("the extension's old version did not close cleanly", "error", err)
				}
			})
		}
	}
	return true
}

func newView(running map[string]*Extension) *View {
	v := &View{Loaded: true, Replaced: make(chan struct{}), byName: running}
	lists := map[sdk.Hook]*[]*Extension{
		sdk.Hook_AUTHORIZE: &v.Authorizers, sdk.Hook_INTERCEPT: &v.Interceptors, sdk.Hook_DELIVER: &v.Sinks, sdk.Hook_RUN: &v.Sources,
	}
	for _, name := range slices.Sorted(maps.Keys(running)) {
		e := running[name]
		v.All = append(v.All, e)
		for hook, list := range lists {
			if e.Declares(hook) {
				*list = append(*list, e)
			}
		}
	}
	return v
}

// Close refuses further calls, waits for those in progress and closes each
// extension. Every wait ends with the extension's time-out. The last View stays,
// so that whatever asks an authorizer is refused rather than let through.
func (s *Set) Close() error {
	s.mu.Lock()
	wasClosed := s.closed
	s.closed = true
	s.mu.Unlock()
	if wasClosed {
		return nil
	}
	defer s.background.Wait()
	return closeAll(s.View().All)
}

func closeAll(extensions []*Extension) error {
	errs := make([]error, len(extensions))
	var closing sync.WaitGroup
	for i, e := range extensions {
		e.retire()
		closing.Go(func() {
			if err := e.close(); err != nil {
				errs[i] = &Error{e.Name, err}
			}
		})
	}
	closing.Wait()
	return errors.Join(errs...)
}
