// Package extension runs extensions: it loads, calls, reloads and closes them,
// and gives them the host services. It knows only sdk interfaces, so a WASM
// module or a subprocess is to it one more Go value.
package extension

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/weirmq/weir/core/codec"
	"github.com/weirmq/weir/sdk"
)

// Config says how to run one extension. Package core documents the fields.
type Config struct {
	New      func() sdk.Extension
	Config   []byte
	Files    map[string]string
	Program  string
	Revision string
	Timeout  time.Duration
	HTTP     HTTP
	Topics   []string
	Events   []sdk.EventKind
	Publish  []string
	Paused   bool

	// Authenticates says that a chain names it, so that it must declare the hook.
	Authenticates bool
}

// Check reports each mistake under its key. It reads the files that c names.
func (c Config) Check(report func(key string, err error)) {
	if c.New == nil {
		report("new", errors.New("is nil, so there is nothing to run"))
	}
	if len(c.Config) > 0 && !json.Valid(c.Config) {
		report("config", errors.New("is not valid JSON"))
	}
	if c.Timeout < 0 {
		report("timeout", fmt.Errorf("%v is negative", c.Timeout))
	}
	if err := checkFilters(c.Topics); err != nil {
		report("topics", err)
	}
	if err := checkFilters(c.Publish); err != nil {
		report("publish", err)
	}
	if err := checkEvents(c.Events); err != nil {
		report("events", err)
	}
	if _, err := listFiles(c.Files); err != nil {
		report("files", err)
	}
	if _, err := newWeb(c.HTTP); err != nil {
		report("http", err)
	}
}

// watched returns the paths whose change reloads the extension.
func (c Config) watched() []string {
	paths := append(slices.Sorted(maps.Values(c.Files)), c.Program, c.HTTP.CAFile, c.HTTP.CertFile, c.HTTP.KeyFile)
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

func checkFilters(filters []string) error {
	for _, filter := range filters {
		if group, _ := codec.SplitShared(filter); group != "" || !codec.ValidFilter(filter) {
			return fmt.Errorf("%.200q is not a plain topic filter; + and # must each be a whole level, # the last, and $share/ is not allowed", filter)
		}
	}
	return nil
}

func checkEvents(kinds []sdk.EventKind) error {
	for _, kind := range kinds {
		if _, known := sdk.EventKind_name[int32(kind)]; !known || kind == 0 {
			return fmt.Errorf("%v is not a kind of event", kind)
		}
	}
	return nil
}

// Broker is the part of the host services that needs a running broker.
type Broker interface {
	// Publish returns once the messages are stored.
	Publish(ctx context.Context, origin string, messages []*sdk.Message) error
	Recheck(ctx context.Context, who *sdk.RecheckRequest) error
	// ReadSettings visits the replicated keys at and after from, in order, until
	// visit returns false. It sees every write that has returned, on any node.
	ReadSettings(ctx context.Context, from string, visit func(key, value []byte) bool) error
	// WriteSetting durably sets a key, or deletes it if value is empty.
	WriteSetting(ctx context.Context, key string, value []byte) error
}

// Error is why one extension could not be loaded or closed.
type Error struct {
	Name string
	Err  error
}

func (e *Error) Error() string { return fmt.Sprintf("extension %q: %v", e.Name, e.Err) }

func (e *Error) Unwrap() error { return e.Err }
