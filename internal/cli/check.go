package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weirmq/weir/internal/config"
)

func newCheckCommand(bundled config.Bundled) *cobra.Command {
	command := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Validate a configuration",
		Long: `Check reads the file, the WEIR_ variables and the flags as serve would, and
lists every mistake. It loads certificates, but binds no port and writes nothing,
so it can run beside a live broker.`,
		Example: "  weir check weir.yaml\n  weir check --print",
		Args:    cobra.MaximumNArgs(1),
	}
	load := addConfigFlags(command, bundled)
	show := command.Flags().Bool("print", false, "print the effective configuration, with secrets hidden")
	command.RunE = func(command *cobra.Command, args []string) error {
		if len(args) == 1 {
			if command.Flags().Changed("config") {
				return errors.New("two files are named; give FILE or --config, not both")
			}
			if err := command.Flags().Set("config", args[0]); err != nil {
				return err
			}
		}
		settings, err := load()
		if err != nil {
			return err
		}
		for _, warning := range settings.Warnings {
			fmt.Fprintln(command.ErrOrStderr(), "weir: warning:", warning)
		}
		if *show {
			return settings.Print(command.OutOrStdout())
		}
		if settings.File == "" {
			fmt.Fprintln(command.OutOrStdout(), "No file was named. The defaults, with any variables and flags, are valid.")
		} else {
			fmt.Fprintln(command.OutOrStdout(), settings.File, "is valid.")
		}
		return nil
	}
	return command
}
