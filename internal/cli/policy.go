package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirmq/weir/internal/ctl"

	"github.com/weirmq/weir/internal/policy"
)

func newPolicyCommand() *cobra.Command {
	command := ctl.NewGroup("policy", "Write, test and explain Rego policies")
	command.AddCommand(newPolicyInitCommand(), newPolicyImportCommand(), newPolicyTestCommand(), newPolicyEvalCommand())
	return command
}

// policyFolder returns the last, optional argument.
func policyFolder(rest []string) string {
	if len(rest) == 0 {
		return "policies"
	}
	return rest[0]
}

func newPolicyInitCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "init NAME [FOLDER]",
		Short: "Write a ready policy and its tests into a folder",
		Long: `Init writes a ready policy into FOLDER (default: policies). NAME is one of:

  client-id     each client has devices/ID/#
  username      each user has users/NAME/#
  certificate   by a certificate's CN and the authorities above it
  jwt-claim     by a token's claims and scopes
  roles         roles and their members in a YAML file
  tenants       each tenant has a prefix, and rules of its own within it
  library       the built-in helper library, which only stock OPA needs`,
		Example:   "  weir policy init client-id",
		ValidArgs: policy.ReadyNames,
		Args:      needsFirst("a ready policy: " + strings.Join(policy.ReadyNames, ", ")),
	}
	return writingPolicy(command, policy.Ready)
}

func newPolicyImportCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "import ACL_FILE [FOLDER]",
		Short: "Turn a Mosquitto ACL file into a policy",
		Long: `Import writes mosquitto.rego and mosquitto.json into FOLDER (default: policies).
They decide as Mosquitto does: every subscription is granted, and receives only
what the client may read.`,
		Example: "  weir policy import /etc/mosquitto/acl",
		Args:    needsFirst("a Mosquitto ACL file"),
	}
	return writingPolicy(command, func(file string) (policy.Files, error) {
		files, warnings, err := policy.ImportMosquitto(file)
		for _, warning := range warnings {
			fmt.Fprintln(command.ErrOrStderr(), "weir: warning:", warning)
		}
		return files, err
	})
}

func needsFirst(what string) cobra.PositionalArgs {
	return func(command *cobra.Command, args []string) error {
		if len(args) == 0 {
			return fmt.Errorf("name %s", what)
		}
		return cobra.MaximumNArgs(2)(command, args)
	}
}

// writingPolicy has a command write the files that its first argument stands for.
func writingPolicy(command *cobra.Command, filesOf func(string) (policy.Files, error)) *cobra.Command {
	force := command.Flags().Bool("force", false, "replace files of the same names")
	command.RunE = func(command *cobra.Command, args []string) error {
		files, err := filesOf(args[0])
		if err != nil {
			return err
		}
		folder := policyFolder(args[1:])
		paths, err := files.Write(folder, *force)
		if err != nil {
			return err
		}
		for _, path := range paths {
			fmt.Fprintln(command.OutOrStdout(), "wrote", path)
		}
		fmt.Fprintf(command.OutOrStdout(), "The broker uses the folder with this in its configuration: acl: {policies: %q}\n", folder)
		return nil
	}
	return command
}

func newPolicyTestCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "test [FOLDER]",
		Short: "Compile a policy folder and run its tests",
		Long: `Test compiles FOLDER (default: policies) as the broker would, and runs every rule
whose name starts with test_.`,
		Args: cobra.MaximumNArgs(1),
	}
	run := command.Flags().String("run", "", "run only the tests whose names match this `regexp`")
	verbose := command.Flags().BoolP("verbose", "v", false, "list the tests that pass, too")
	command.RunE = func(command *cobra.Command, args []string) error {
		set, err := policy.Load(command.Context(), policyFolder(args), command.ErrOrStderr())
		if err != nil {
			return err
		}
		return set.Test(command.Context(), command.OutOrStdout(), *run, *verbose)
	}
	return command
}
