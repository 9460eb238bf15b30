package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/weirmq/weir/core"
	"github.com/weirmq/weir/internal/admin/api"
	"github.com/weirmq/weir/internal/config"
	"github.com/weirmq/weir/internal/ctl"
)

// standardStream is the file name for standard input or output.
const standardStream = "-"

func newBackupCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "backup FILE", Short: "Back up a running single node", Args: cobra.ExactArgs(1),
		Long: `Backup saves all that a single node had acknowledged when it began, while the node
goes on serving. FILE must be new, and appears only once it is whole and checked;
- is standard output. It finds the broker as weir ctl does, and needs an admin token.`,
	}
	connect := addAdminFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, stop := interruptible(command)
		defer stop()
		client, err := connect()
		if err != nil {
			return err
		}
		download := func(to io.Writer) error {
			backup, err := client.Open(ctx, ctl.Request{Method: http.MethodPost, Path: api.BackupPath})
			if err != nil {
				return err
			}
			defer backup.Close()
			return core.VerifyBackup(io.TeeReader(backup, to))
		}
		switch {
		case args[0] != standardStream:
			if err = createWhole(args[0], download); err == nil {
				fmt.Fprintf(command.OutOrStdout(), "The backup is in %s\n", args[0])
			}
			return err
		case isTerminal(command.OutOrStdout()):
			return errors.New("a backup is not text; name a file, or pipe it to a program")
		}
		return download(command.OutOrStdout())
	}
	return command
}

// interruptible lets a command tidy up at the first signal. A second ends it at once.
func interruptible(command *cobra.Command) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// createWhole makes a new file that only its owner can read, or nothing.
func createWhole(name string, write func(io.Writer) error) error {
	if _, err := os.Lstat(name); !errors.Is(err, fs.ErrNotExist) {
		return cmp.Or(err, fmt.Errorf("%s exists; name a new file", name))
	}
	draft, err := os.CreateTemp(filepath.Dir(name), filepath.Base(name)+".*.partial")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if err := cmp.Or(write(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Rename(draft.Name(), name); err != nil {
		return err
	}
	if folder, err := os.Open(filepath.Dir(name)); err == nil {
		_ = folder.Sync() // not every system can
		return folder.Close()
	}
	return nil
}

func newRestoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "restore FILE", Short: "Make a data folder from a backup", Args: cobra.ExactArgs(1),
		Long: `Restore fills an empty or missing data folder from what weir backup saved; - is
standard input. If the backup is cut short or damaged, the folder stays as it was.`,
	}
	var (
		file    = command.Flags().StringP("config", "c", "", "the broker's configuration `file` (default $"+config.FileVariable+")")
		dataDir = command.Flags().String("data-dir", "", "the data `folder` to make (default weir-data)")
	)
	command.RunE = func(command *cobra.Command, args []string) error {
		ctx, stop := interruptible(command)
		defer stop()
		settings, err := config.Peek(config.Sources{File: *file, Environ: os.Environ()})
		if err != nil {
			return err
		}
		backup, folder := command.InOrStdin(), cmp.Or(*dataDir, string(settings.DataDir))
		if args[0] != standardStream {
			opened, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer opened.Close()
			backup = opened
		}
		if err := core.Restore(ctx, folder, backup); err != nil {
			return fmt.Errorf("nothing was restored: %w", err)
		}
		fmt.Fprintf(command.OutOrStdout(), "The backup is restored in %s\n", folder)
		return nil
	}
	return command
}
