package cli

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/weirmq/weir/internal/admin"
	"github.com/weirmq/weir/internal/admin/api"
	"github.com/weirmq/weir/internal/config"
	"github.com/weirmq/weir/internal/ctl"
)

func newCtlCommand() *cobra.Command {
	command := ctl.NewGroup("ctl", "See and steer a running broker")
	command.Long = `Ctl calls a broker's REST API. On the broker's machine it finds the address and
the token in the data folder: run it where you started the broker, or give it the
same --config or --data-dir. Elsewhere, give --url, and the token in a file or in
WEIR_ADMIN__TOKEN.`
	connect := addAdminFlags(command)
	// Describing the API takes milliseconds that no other command should pay.
	if slices.Contains(os.Args, command.Name()) {
		ctl.AddCommands(command, api.Describe(buildVersion()), connect)
	}
	return command
}

// addAdminFlags gives command and those under it the flags that find a running broker.
func addAdminFlags(command *cobra.Command) ctl.Connect {
	flags := command.PersistentFlags()
	var (
		file      = flags.StringP("config", "c", "", "the broker's configuration `file` (default $"+config.FileVariable+")")
		dataDir   = flags.String("data-dir", "", "the broker's data `folder` (default weir-data)")
		address   = flags.String("url", "", "the admin server's `URL`, such as https://weir.example.com:8083")
		tokenFile = flags.String("token-file", "", "a `file` that holds the token")
		caFile    = flags.String("ca-file", "", "a PEM `file` of the authorities that sign the admin server's certificate")
	)
	return func() (*ctl.Client, error) {
		settings, err := config.Peek(config.Sources{File: *file, Environ: os.Environ()})
		if err != nil {
			return nil, err
		}
		folder := cmp.Or(*dataDir, string(settings.DataDir))
		announced, _ := admin.ReadLine(filepath.Join(folder, admin.URLFile))
		target, token := cmp.Or(*address, announced, string(settings.Admin.Address)), string(settings.Admin.Token)
		switch {
		case *tokenFile != "":
			token, err = admin.ReadLine(*tokenFile)
		case token != "":
		case *address != "" && !onThisMachine(*address):
			err = fmt.Errorf("the data folder's is not sent to %s", *address)
		default:
			token, err = admin.ReadLine(filepath.Join(folder, admin.TokenFile))
		}
		if err != nil {
			return nil, fmt.Errorf("no token: %w; give the broker's --config or --data-dir, or --token-file, or set WEIR_ADMIN__TOKEN", err)
		}
		return ctl.NewClient(target, token, *caFile)
	}
}

func onThisMachine(address string) bool {
	if !strings.Contains(address, "://") {
		address = "//" + address
	}
	u, err := url.Parse(address)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}
