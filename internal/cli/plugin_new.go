package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirmq/weir/internal/scaffold"
)

func newPluginNewCommand() *cobra.Command {
	var language string
	usage := "weir plugin new --lang " + strings.Join(scaffold.Languages(), "|") + " NAME"
	command := &cobra.Command{
		Use:   "new --lang LANGUAGE NAME",
		Short: "Start an extension, from a working authenticator",
		Long: `Writes a project into the folder NAME, which must be new or empty: an
authenticator, its tests, a broker's configuration and a copy of the SDK.`,
		Example: "  weir plugin new --lang rust doorman",
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) != 1 || language == "" {
				return errors.New("give a language and one name: " + usage)
			}
			name, err := scaffold.Write(args[0], strings.ToLower(language))
			if err != nil {
				return err
			}
			fmt.Fprintf(command.OutOrStdout(), `Wrote %s. In that folder:

  make
  weir plugin test %s.wasm test.yaml
  weir serve --config weir.yaml

Its README.md says what the build needs.
`, args[0], name)
			return nil
		},
	}
	command.Flags().StringVar(&language, "lang", "", "one of "+strings.Join(scaffold.Languages(), ", "))
	return command
}
