package cli

import (
	"os"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weirmq/weir/internal/config"
	"github.com/weirmq/weir/internal/testrig/compat"
)

func listCommand(listing *compat.Listing, command *cobra.Command) {
	offer := listing.Offer("%s", command.CommandPath())
	for _, alias := range command.Aliases {
		listing.Offer("%s is also %s", offer, alias)
	}
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.NoOptDefVal == "" {
			listing.Offer("%s --%s VALUE", offer, flag.Name)
		} else {
			listing.Offer("%s --%s", offer, flag.Name)
		}
		if flag.Shorthand != "" {
			listing.Offer("%s -%s is --%s", offer, flag.Shorthand, flag.Name)
		}
		if flag.Annotations[cobra.BashCompOneRequiredFlag] != nil {
			listing.Demand(offer, "--%s", flag.Name)
		}
	})
	for _, inner := range command.Commands() {
		if !inner.Hidden {
			listCommand(listing, inner)
		}
	}
}

func TestPromisedCommands(t *testing.T) {
	defer func(args []string) { os.Args = args }(os.Args)
	os.Args = []string{"weir", "ctl"} // or ctl has no commands
	var listing compat.Listing
	listCommand(&listing, newRootCommand(config.Bundled{}))
	listing.Check(t, "commands")
}
