// Package ctl is `weir ctl`: a command for each operation of the REST API, made
// from its OpenAPI document, so that the two cannot differ.
package ctl

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/spf13/cobra"

	"github.com/weirmq/weir/internal/admin/api"
)

// Connect returns the client that the command line asks for.
type Connect func() (*Client, error)

// AddCommands gives parent a command for each operation, and the flag --json.
func AddCommands(parent *cobra.Command, document *huma.OpenAPI, connect Connect) {
	asJSON := parent.PersistentFlags().Bool("json", false, "print the API's JSON, for scripts")
	for _, path := range slices.Sorted(maps.Keys(document.Paths)) {
		item := document.Paths[path]
		for _, op := range []*huma.Operation{item.Get, item.Post, item.Put, item.Patch, item.Delete} {
			if op == nil || op.Path == api.BackupPath {
				continue
			}
			words := strings.Split(op.OperationID, ".")
			c := newCall(op, document.Components.Schemas)
			command := c.command(words[len(words)-1])
			command.RunE = func(command *cobra.Command, args []string) error {
				client, err := connect()
				if err != nil {
					return err
				}
				return c.run(command, args, client, printer{command.OutOrStdout(), command.ErrOrStderr(), *asJSON, c.columns, timeFields(document)})
			}
			groupOf(parent, words[:len(words)-1]).AddCommand(command)
		}
	}
	summarize(parent)
}

func timeFields(document *huma.OpenAPI) map[string]bool {
	times := map[string]bool{}
	for _, schema := range document.Components.Schemas.Map() {
		for name, property := range schema.Properties {
			times[name] = times[name] || property.Format == "date-time"
		}
	}
	return times
}

func groupOf(parent *cobra.Command, words []string) *cobra.Command {
	for _, word := range words {
		at := slices.IndexFunc(parent.Commands(), func(c *cobra.Command) bool { return c.Name() == word })
		if at >= 0 {
			parent = parent.Commands()[at]
			continue
		}
		group := NewGroup(word, "")
		parent.AddCommand(group)
		parent = group
	}
	return parent
}

// summarize describes each group by the commands in it.
func summarize(group *cobra.Command) {
	var names []string
	for _, command := range group.Commands() {
		summarize(command)
		names = append(names, command.Name())
	}
	group.Short = cmp.Or(group.Short, strings.Join(names, ", "))
}

// NewGroup returns a command that only holds others. Left to itself, cobra would
// answer a misspelt one with help and success.
func NewGroup(name, summary string) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: summary, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
}
