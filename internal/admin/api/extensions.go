package api

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/weirmq/weir/internal/control"
)

// largestCommand has room for an import of many credentials.
const largestCommand = 16 << 20

type byName struct {
	Name string `path:"name" maxLength:"1000"`
}

type extension struct {
	Name          string    `json:"name"`
	Node          string    `json:"node"`
	Version       string    `json:"version,omitempty"`
	Hooks         []string  `json:"hooks" nullable:"false"`
	Commands      []command `json:"commands" nullable:"false"`
	Problem       string    `json:"problem,omitempty" doc:"Absent while it is healthy."`
	Loaded        time.Time `json:"loaded"`
	Calls         int64     `json:"calls"`
	Failures      int64     `json:"failures" doc:"Calls that failed, ran out of time or gave an invalid answer."`
	Reloads       int64     `json:"reloads"`
	FailedReloads int64     `json:"failed_reloads"`
}

type command struct {
	Name        string `json:"name"`
	Summary     string `json:"summary,omitempty"`
	InputSchema string `json:"input_schema,omitempty" doc:"A JSON Schema for its input."`
	ReadOnly    bool   `json:"read_only"`
}

func (a *api) extensionOf(e control.Extension) extension {
	shown := extension{
		Name: e.Name, Node: a.Broker.NodeName(), Version: e.Version, Hooks: []string{}, Commands: []command{}, Problem: e.Problem, Loaded: e.Loaded.UTC(),
		Reloads: e.Reloads, FailedReloads: e.FailedReloads,
	}
	for _, hook := range e.Hooks {
		shown.Hooks, shown.Calls, shown.Failures = append(shown.Hooks, hook.Name), shown.Calls+hook.Calls, shown.Failures+hook.Failures
	}
	for _, c := range e.Commands {
		shown.Commands = append(shown.Commands, command(c))
	}
	return shown
}

func (a *api) addExtensions() {
	list := everyNode(a, "extensions", func(context.Context, none) ([]extension, error) {
		return pageOf(a.Broker.Extensions(), "", a.extensionOf).Items, nil
	})
	answer(a, route{
		At: "GET /extensions", Command: "extensions list", Summary: "List the extensions and their health, node by node",
		Columns: "name node version hooks calls failures problem",
	},
		func(ctx context.Context, _ *none) (page[extension], error) {
			found, err := list(ctx, none{})
			all := slices.Concat(found.values()...)
			slices.SortStableFunc(all, func(a, b extension) int { return strings.Compare(a.Name, b.Name) })
			return lacking(pageOf(all, "", same), found), err
		})
	answer(a, route{At: "GET /extensions/{name}", Command: "extensions get", Summary: "Show an extension on this node, and the commands that it offers"},
		func(_ context.Context, in *byName) (extension, error) {
			e, err := a.findExtension(in.Name)
			return a.extensionOf(e), err
		})
	const at = "/extensions/{name}/commands/{command}"
	answer(a, route{
		At: "POST " + at, Command: "extensions call", Summary: "Call one of an extension's commands, with JSON both ways",
		Reads: true, Raw: true, BodySize: largestCommand,
	}, a.callCommand)
	body := a.routes.OpenAPI().Paths[Prefix+at].Post.RequestBody
	body.Required, body.Content["application/json"].Schema = false, &huma.Schema{Description: "As the command's input_schema says."}
}

func (a *api) findExtension(name string) (control.Extension, error) {
	for _, e := range a.Broker.Extensions() {
		if e.Name == name {
			return e, nil
		}
	}
	return control.Extension{}, fmt.Errorf("extension %q: %w", name, control.ErrNotFound)
}

func (a *api) callCommand(ctx context.Context, in *struct {
	Name    string `path:"name" maxLength:"1000"`
	Command string `path:"command" maxLength:"1000"`
	RawBody []byte `contentType:"application/json"`
},
) (json.RawMessage, error) {
	e, _ := a.findExtension(in.Name) // Command says if there is none
	if !slices.ContainsFunc(e.Commands, func(c control.Command) bool { return c.Name == in.Command && c.ReadOnly }) {
		if err := callerOf(ctx).mayChange(); err != nil {
			return nil, err
		}
	}
	output, err := a.Broker.Command(ctx, in.Name, in.Command, string(in.RawBody))
	return json.RawMessage(output), err
}
