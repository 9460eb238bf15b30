package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/weirmq/weir/internal/config"
	"github.com/weirmq/weir/internal/plugintest"
)

func newPluginTestCommand(bundled config.Bundled) *cobra.Command {
	var options plugintest.Options
	command := &cobra.Command{
		Use:   "test EXTENSION FILE... [-- ARGUMENT...]",
		Short: "Play files of requests and expected answers against an extension",
		Long: `Play files of requests and expected answers against an extension, without a broker.
` + subjectHelp + ` A file looks like this:

  config: {users: {alice: secret}}
  tests:
    - name: the right password is allowed
      authenticate: {client: {username: alice}, password: secret}
      expect: {decision: ALLOW}

The exit status is 0 if every test passes.`,
		Example: "  weir plugin test auth.wasm tests.yaml\n  weir plugin test ./my-plugin tests.yaml --run password",
		RunE: func(command *cobra.Command, args []string) error {
			args, programArgs := splitAtDash(command, args)
			if len(args) < 2 {
				return errors.New("name an extension and a file of tests, like: weir plugin test auth.wasm tests.yaml")
			}
			subject, err := findSubject(bundled, args[0], programArgs)
			if err != nil {
				return err
			}
			files, err := readPluginTests(args[1:])
			if err != nil {
				return err
			}
			return playPluginTests(command, subject.Subject, files, options)
		},
	}
	command.Flags().StringVar(&options.Only, "run", "", "play only the tests whose names contain this `text`")
	command.Flags().BoolVarP(&options.Verbose, "verbose", "v", false, "show the answers and the log of tests that pass, too")
	return command
}

func readPluginTests(paths []string) (files []*plugintest.File, all error) {
	for _, path := range paths {
		file, err := plugintest.Read(path)
		if err == nil && file.Count() == 0 {
			err = fmt.Errorf("%s has no tests; list them under the key tests", path)
		}
		files, all = append(files, file), errors.Join(all, err)
	}
	return files, all
}

func playPluginTests(command *cobra.Command, subject plugintest.Subject, files []*plugintest.File, options plugintest.Options) error {
	var played, failed int
	for _, file := range files {
		more, failures := file.Play(command.Context(), subject, options, command.OutOrStdout())
		played, failed = played+more, failed+failures
	}
	switch {
	case played == 0:
		return fmt.Errorf("no test has %q in its name", options.Only)
	case failed > 0:
		return fmt.Errorf("%d of %d tests failed", failed, played)
	}
	fmt.Fprintf(command.OutOrStdout(), "%d of %d tests passed\n", played, played)
	return nil
}
