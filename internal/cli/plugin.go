package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weirmq/weir/internal/config"
	"github.com/weirmq/weir/sdk/serve"
)

func newPluginCommand(bundled config.Bundled) *cobra.Command {
	command := newGroup("plugin", "Write, test and inspect extensions")
	command.AddCommand(
		newPluginTestCommand(bundled),
		newPluginInspectCommand(bundled),
		newServeBundledCommand(bundled),
	)
	return command
}

// newGroup returns a command that only holds others. Left to itself, cobra would
// answer a misspelt one with help and success.
func newGroup(name, summary string) *cobra.Command {
	return &cobra.Command{
		Use: name, Short: summary, Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
}

// newServeBundledCommand is how the broker starts itself as a native plugin.
func newServeBundledCommand(bundled config.Bundled) *cobra.Command {
	return &cobra.Command{
		Use:    "serve-bundled SECTION NAME",
		Hidden: true,
		Args:   cobra.ExactArgs(2),
		RunE: func(_ *cobra.Command, args []string) error {
			construct := bundled.In(args[0])[args[1]]
			if construct == nil {
				return fmt.Errorf("this program has no %q among its %s", args[1], args[0])
			}
			serve.Register(construct())
			serve.Main()
			return nil
		},
	}
}
