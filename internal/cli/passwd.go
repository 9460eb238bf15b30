package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirmq/weir/internal/ctl"

	"github.com/weirmq/weir/plugins/basic"
)

func newPasswdCommand() *cobra.Command {
	command := ctl.NewGroup("passwd", "Edit a password file of the basic and scram authenticators")
	command.Example = `  weir passwd add passwords alice
  echo "$PASSWORD" | weir passwd add passwords --client-id pump-7
  weir passwd change passwords alice --keep-password --grant '{"type": "application"}'`
	command.AddCommand(newPasswdSetCommand(false), newPasswdSetCommand(true), newPasswdDeleteCommand(), newPasswdListCommand())
	return command
}

// passwdTarget is the credential that a command is about.
type passwdTarget struct {
	path string
	name basic.Name
}

// command returns one that takes FILE [USER] [--client-id ID].
func (t *passwdTarget) command(verb, summary string) *cobra.Command {
	command := &cobra.Command{
		Use: verb + " FILE [USER]", Short: summary,
		Args: func(command *cobra.Command, args []string) error {
			if len(args) > 2 {
				return errors.New("a password is not taken as an argument, where others could see it; type it at the prompt, or send it to standard input")
			}
			if len(args) == 2 {
				t.name.Username = args[1]
			}
			if len(args) == 0 || t.name == (basic.Name{}) {
				return fmt.Errorf("name the file, and a user, a --client-id or both; see `%s --help`", command.CommandPath())
			}
			t.path = args[0]
			return nil
		},
	}
	command.Flags().StringVar(&t.name.ClientID, "client-id", "", "the credential is only for this client `ID`")
	return command
}

// expect returns an error unless the file has the credential, or lacks it.
func (t *passwdTarget) expect(file *basic.File, present bool) error {
	switch found := slices.Contains(file.Names(), t.name); {
	case found && !present:
		return fmt.Errorf("%s already has %v; use `weir passwd change`", t.path, t.name)
	case !found && present:
		return fmt.Errorf("%s has no %v; see `weir passwd list`", t.path, t.name)
	}
	return nil
}

// newPasswdSetCommand returns change if the credential must exist, and otherwise add.
func newPasswdSetCommand(exists bool) *cobra.Command {
	var (
		target       passwdTarget
		change       basic.Change
		grant        string
		keepPassword bool
	)
	verb, summary := "add", "Add a credential, and create the file if need be"
	if exists {
		verb, summary = "change", "Change a credential's password or grant"
	}
	command := target.command(verb, summary)
	command.Long = summary + ".\n\nThe password is asked for on a terminal, and is otherwise the line on standard input."
	command.Flags().StringVar(&grant, "grant", "", "the credential's own type, attributes, permissions and limits, as `JSON`")
	command.Flags().IntVar(&change.Iterations, "iterations", basic.DefaultIterations(), "how hard the password is hashed")
	if exists {
		command.Flags().BoolVar(&keepPassword, "keep-password", false, "change only the grant")
	}
	command.RunE = func(command *cobra.Command, _ []string) error {
		if command.Flags().Changed("grant") {
			change.Grant = []byte(grant)
		} else if keepPassword {
			return errors.New("--keep-password leaves nothing to change without --grant")
		}
		// A mistake is reported before the password has been typed twice.
		file, err := readPasswords(target.path, !exists)
		if err == nil {
			err = target.expect(file, exists)
		}
		if err == nil && !keepPassword {
			change.Password, err = askPassword(command.InOrStdin(), command.ErrOrStderr())
		}
		if err != nil {
			return err
		}
		return editPasswords(target.path, command.ErrOrStderr(), func(file *basic.File) error {
			if err := target.expect(file, exists); err != nil {
				return err
			}
			return file.Set(target.name, change)
		})
	}
	return command
}

func newPasswdDeleteCommand() *cobra.Command {
	var target passwdTarget
	command := target.command("delete", "Remove a credential")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if _, err := readPasswords(target.path, false); err != nil {
			return err
		}
		return editPasswords(target.path, command.ErrOrStderr(), func(file *basic.File) error {
			defer file.Delete(target.name)
			return target.expect(file, true)
		})
	}
	return command
}

func newPasswdListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list FILE",
		Short: "Print each credential's user name and, after a tab, any client ID",
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			file, err := readPasswords(args[0], false)
			if err != nil {
				return err
			}
			for _, name := range file.Names() {
				fmt.Fprintln(command.OutOrStdout(), strings.TrimSuffix(printableName(name.Username)+"\t"+printableName(name.ClientID), "\t"))
			}
			return nil
		},
	}
}

// printableName quotes a name that would upset a terminal or the columns.
func printableName(name string) string {
	if strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}
