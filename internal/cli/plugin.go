package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/weirmq/weir/internal/config"
	"github.com/weirmq/weir/internal/ctl"
	"github.com/weirmq/weir/sdk/serve"
)

func newPluginCommand(bundled config.Bundled) *cobra.Command {
	command := ctl.NewGroup("plugin", "Write, test and inspect extensions")
	command.AddCommand(
		newPluginTestCommand(bundled),
		newPluginInspectCommand(bundled),
		newPluginNewCommand(),
		newServeBundledCommand(bundled),
	)
	return command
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
			// Linux would list it as "exe", after the path that it was started by.
			_ = os.WriteFile("/proc/self/comm", []byte("weir-"+args[1]), 0)
			serve.Register(construct())
			serve.Main()
			return nil
		},
	}
}
