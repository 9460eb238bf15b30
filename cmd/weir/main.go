// Weir is an MQTT broker that never loses a message it has acknowledged.
package main

import (
	"os"

	"github.com/weirmq/weir/internal/cli"
	"github.com/weirmq/weir/internal/config"
	"github.com/weirmq/weir/plugins/jwt"
	"github.com/weirmq/weir/plugins/opa"
)

// What `use` may name in each section of a configuration.
var (
	extensions = config.Catalog{
		"opa": opa.New,
		"jwt": jwt.New,
	}

	integrations = config.Catalog{}
)

func main() {
	os.Exit(cli.Main(config.Bundled{Extensions: extensions, Integrations: integrations}))
}
