package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/weirmq/weir/internal/config"
)

// keyFlags are the flags that set a configuration key.
var keyFlags = []struct{ name, key, usage string }{
	{"data-dir", "data_dir", "`folder` that holds messages and sessions (default weir-data)"},
	{"admin-address", "admin.address", "`host:port` for health checks, metrics and the API (default 127.0.0.1:8083)"},
	{"log-level", "log.level", "lowest `level` that is logged: debug, info, warn or error (default info)"},
	{"log-format", "log.format", "the log's `format`: text or json (default text)"},
}

// addConfigFlags gives command the flags that choose a configuration, and
// returns the function that loads it.
func addConfigFlags(command *cobra.Command, bundled config.Bundled) (load func() (*config.Config, error)) {
	flags := command.Flags()
	file := flags.StringP("config", "c", "", "YAML or JSON configuration `file` (default $"+config.FileVariable+", or none)")
	for _, flag := range keyFlags {
		flags.String(flag.name, "", flag.usage)
	}
	return func() (*config.Config, error) {
		// An unset shell variable must not start a broker that admits anyone.
		if flags.Changed("config") && *file == "" {
			return nil, errors.New("--config is empty; name a file, or leave the flag out")
		}
		from := config.Sources{File: *file, Environ: os.Environ(), Bundled: bundled}
		for _, flag := range keyFlags {
			if flags.Changed(flag.name) {
				from.Flags = append(from.Flags, config.Flag{Name: "--" + flag.name, Key: flag.key, Value: flags.Lookup(flag.name).Value.String()})
			}
		}
		return config.Load(from)
	}
}
