// Package cli is the weir program's command line.
package cli

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirmq/weir/internal/config"
)

// version is set by the Makefile.
var version string

// Main runs the command that the program's arguments name, and returns its exit
// code.
func Main(bundled config.Bundled) int {
	if err := newRootCommand(bundled).Execute(); err != nil {
		for line := range strings.FieldsFuncSeq(err.Error(), func(r rune) bool { return r == '\n' }) {
			fmt.Fprintln(os.Stderr, "weir:", line)
		}
		return 1
	}
	return 0
}

func newRootCommand(bundled config.Bundled) *cobra.Command {
	root := &cobra.Command{
		Use:           "weir",
		Short:         "An MQTT broker that never loses a message it has acknowledged",
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate(versionLine())
	cobra.AddTemplateFunc("plainSwitches", plainSwitches)
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), "FlagUsages |", "FlagUsages | plainSwitches |"))
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, command.CommandPath())
	})
	root.AddCommand(
		newPasswdCommand(),
		newServeCommand(bundled),
		newCheckCommand(bundled),
		newCtlCommand(),
		newPubCommand(),
		newSubCommand(),
		newBackupCommand(),
		newRestoreCommand(),
		newPluginCommand(bundled),
		newPolicyCommand(),
		newBenchCommand(),
		newVersionCommand(),
	)
	return root
}

// plainSwitches blanks what pflag prints after every switch, and keeps the columns.
func plainSwitches(usages string) string {
	const values = "[=true|false]"
	return strings.ReplaceAll(usages, values, strings.Repeat(" ", len(values)))
}

func newVersionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run:   func(command *cobra.Command, _ []string) { fmt.Fprint(command.OutOrStdout(), versionLine()) },
	}
}

func versionLine() string {
	return fmt.Sprintf("weir %s (%s, %s/%s)\n", buildVersion(), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version
	}
	return "dev"
}
