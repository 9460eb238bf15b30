package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/spf13/cobra"

	"github.com/weirmq/weir/core"
	"github.com/weirmq/weir/internal/config"
	"github.com/weirmq/weir/internal/control"
)

func newCheckCommand(bundled config.Bundled) *cobra.Command {
	command := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Validate a configuration",
		Long: `Check reads the file, the WEIR_ variables and the flags as serve would, and
lists every mistake. It loads certificates, extensions and policies, but binds no
port and leaves the data folder alone, so it can run beside a live broker.`,
		Example: "  weir check weir.yaml\n  weir check weir.yaml --connect\n  weir check --print",
		Args:    cobra.MaximumNArgs(1),
	}
	load := addConfigFlags(command, bundled)
	show := command.Flags().Bool("print", false, "print the effective configuration, with secrets hidden")
	connect := command.Flags().Bool("connect", false, "also try the target of each integration and extension")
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
		if err := tryExtensions(command, settings, *connect); err != nil {
			return err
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

// checkCommand is the operation by which an extension tries its target.
const checkCommand = "check"

func tryExtensions(command *cobra.Command, settings *config.Config, connect bool) error {
	options := settings.Options()
	options.Logger = slog.New(slog.NewTextHandler(command.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
	return settings.Locate(control.TryExtensions(command.Context(), options, func(loaded control.Extensions) error {
		asked := slices.DeleteFunc(loaded.Extensions(), func(e control.Extension) bool {
			return !connect || !slices.ContainsFunc(e.Commands, func(c control.Command) bool { return c.Name == checkCommand && c.ReadOnly })
		})
		if connect && len(asked) == 0 {
			fmt.Fprintln(command.ErrOrStderr(), "weir: warning: --connect tried nothing, as no integration or extension offers a check of its target")
		}
		errs := make([]error, len(asked))
		var trying sync.WaitGroup
		for i, e := range asked {
			trying.Go(func() { _, errs[i] = loaded.Command(command.Context(), e.Name, checkCommand, "") })
		}
		trying.Wait()
		for i, e := range asked {
			if errs[i] == nil {
				fmt.Fprintf(command.ErrOrStderr(), "%s reaches its target.\n", e.Name)
			} else {
				errs[i] = &core.OptionError{Key: "extensions." + e.Name, Err: fmt.Errorf("cannot use its target: %w", errs[i])}
			}
		}
		return errors.Join(errs...)
	}))
}
